"""Monthly spending limits: a group's for each of its members, and one user's override."""
