"""From what a user gave to a `Pool`: read, join, run the models, check."""
