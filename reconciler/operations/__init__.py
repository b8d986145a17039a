"""What the commands do, for the command line and the GitHub action alike."""
