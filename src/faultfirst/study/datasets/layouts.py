"""The ways in which a dataset may lie on disk, and the search for them. Standard library only."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

_IDX = (
    "train-images-idx3-ubyte",
    "train-labels-idx1-ubyte",
    "t10k-images-idx3-ubyte",
    "t10k-labels-idx1-ubyte",
)
_CIFAR10_BATCHES = (*(f"data_batch_{number}.bin" for number in range(1, 6)), "test_batch.bin")

# Debian's package dataset-fashion-mnist.
SYSTEM_FOLDERS = (Path("/usr/share/datasets/fashion-mnist"),)


@dataclass(frozen=True)
class Layout:
    reader: str  # a function of `readers`
    names: tuple[str, ...]


_LAYOUTS = {
    "fashion": [Layout("idx", tuple(f"{name}.gz" for name in _IDX)), Layout("idx", _IDX)],
    "cifar10": [
        Layout("cifar10", ("cifar-10-binary.tar.gz",)),
        Layout("cifar10", (*_CIFAR10_BATCHES, "batches.meta.txt")),
    ],
    "cifar100": [
        Layout("cifar100", ("cifar-100-binary.tar.gz",)),
        Layout("cifar100", ("train.bin", "test.bin", "fine_label_names.txt")),
    ],
    "plant": [
        Layout("plant_village", ("Plant_leaf_diseases_dataset_without_augmentation.zip",)),
        Layout("plant_village", ("Plant_leave_diseases_dataset_without_augmentation",)),
        Layout("npz", ("plantvillage34.npz",)),
    ],
    "news": [
        Layout("tweets", ("topic_train.csv", "topic_valid.csv")),
        Layout("tweets", ("twitter_train_data.csv", "twitter_valid_data.csv")),
    ],
}


def layouts_of(dataset: str) -> list[Layout]:
    """The official download comes first."""
    return [*_LAYOUTS.get(dataset, []), Layout("npz", (f"{dataset}.npz",))]


def find_dataset(dataset: str, folders: Iterable[Path]) -> tuple[Layout, Path] | None:
    """The first layout whose files all lie in one of `folders`, or one level below."""
    for root in folders:
        candidates = list(_with_subfolders(root))
        for layout in layouts_of(dataset):
            for folder in candidates:
                if all((folder / name).exists() for name in layout.names):
                    return layout, folder
    return None


def _with_subfolders(root: Path) -> Iterator[Path]:
    if root.is_dir():
        yield root
        yield from sorted(path for path in root.iterdir() if path.is_dir())
