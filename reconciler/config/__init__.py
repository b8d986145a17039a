"""Files to a validated desired state, and back."""
