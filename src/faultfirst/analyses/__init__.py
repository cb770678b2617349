"""A `Pool` in, findings out: one folder an analysis."""
