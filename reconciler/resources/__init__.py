"""One module per kind: its schema, reading, normalising, writing and warnings. `registry` lists them."""
