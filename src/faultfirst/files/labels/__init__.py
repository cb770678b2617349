"""Labels, from how they were written to one class an input."""
