"""From the stored rankings and the held-back labels to the tidy result files."""
