"""Distances between embedded inputs."""
