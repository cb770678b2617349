"""The Trust Rips paper's experiment, and coverage of the study's own subjects."""
