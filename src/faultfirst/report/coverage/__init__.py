"""The figures and pages of the coverage analysis."""
