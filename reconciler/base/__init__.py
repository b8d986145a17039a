"""What every other package may use: addresses, errors, variables, printing, files, git and threads."""
