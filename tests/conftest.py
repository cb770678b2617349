from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
FULL_FASHION = Path("/usr/share/datasets/fashion-mnist")


@pytest.fixture(scope="session")
def shared():
    """The folder of real datasets and other people's models, which the project may not ship."""
    if not (SHARED / "models").is_dir():
        pytest.skip("needs the datasets and models in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def full_fashion():
    """The folder with Fashion-MNIST's four official files."""
    if not FULL_FASHION.is_dir():
        pytest.skip("needs Debian's package dataset-fashion-mnist")
    return FULL_FASHION


@pytest.fixture(scope="session")
def fashion_sample():
    """The embedded sample: `images` (uint8, rows × 28 × 28), `labels`, `classes` and `split`."""
    import numpy as np

    with np.load(ROOT / "resources/sample/fashion.npz") as sample:
        return dict(sample)
