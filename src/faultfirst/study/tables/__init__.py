"""Every table of the study, each a small query on the tidy results."""
