"""Times each command as a whole process, beside another version of the project. Run it with `make bench`."""
