"""Running the notebooks from the command line, and the files that they write."""
