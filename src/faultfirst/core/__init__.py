"""The few types on which all else is built. NumPy only."""
