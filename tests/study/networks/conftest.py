import numpy as np
import pytest


@pytest.fixture(scope="session")
def fashion(fashion_sample):
    """1,500 real images, (rows, 28, 28, 1), and their labels."""
    return fashion_sample["images"][:1500, ..., np.newaxis], fashion_sample["labels"][:1500]
