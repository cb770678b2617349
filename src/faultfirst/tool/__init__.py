"""The tool: predict, rank, score and export, for a user's own models and inputs."""
