"""The parts of the second-opinion ranker."""
