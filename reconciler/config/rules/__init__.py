"""`rules`: what must hold for each object, as Jinja expressions."""
