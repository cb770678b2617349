"""From a dataset's files to its training rows and ranked rows."""
