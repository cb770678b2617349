"""What the page for labelling shows, whether it is a file or is served."""
