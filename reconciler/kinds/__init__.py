"""One module for each kind: its block in the file, reading, writing and findings. `registry` lists them."""
