"""Numbers that describe an input: deviation, uncertainty, embeddings and their fusion."""
