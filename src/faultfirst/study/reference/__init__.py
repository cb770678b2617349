"""What is published from the committed scores: their tables, and the figures in the docs."""
