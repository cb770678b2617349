"""Model files in, class scores out: one module a format."""
