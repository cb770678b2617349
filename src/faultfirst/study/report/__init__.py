"""The study's figures and its page."""
