"""From a user's inputs to the values that a model takes."""
