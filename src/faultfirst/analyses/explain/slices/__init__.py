"""Find the groups of inputs in which flips concentrate."""
