"""The `deployed` scale: published models under real compression recipes, on their own test data."""
