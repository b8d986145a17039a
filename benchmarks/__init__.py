"""Times each command as a whole process against the sandbox. Run it with `make bench`."""
