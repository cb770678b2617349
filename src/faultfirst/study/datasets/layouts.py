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
class DatasetLayout:
    reader: str  # a function of `readers`
    names: tuple[str, ...]


_LAYOUTS = {
    "fashion": [
        DatasetLayout("idx", tuple(f"{name}.gz" for name in _IDX)),
        DatasetLayout("idx", _IDX),
    ],
    "cifar10": [
        DatasetLayout("cifar10", ("cifar-10-binary.tar.gz",)),
        DatasetLayout("cifar10", (*_CIFAR10_BATCHES, "batches.meta.txt")),
        DatasetLayout("split_folders", ("CIFAR-10-dataset.zip",)),
        DatasetLayout("split_folders", ("CIFAR-10-dataset",)),
    ],
    "cifar100": [
        DatasetLayout("cifar100", ("cifar-100-binary.tar.gz",)),
        DatasetLayout("cifar100", ("train.bin", "test.bin", "fine_label_names.txt")),
        DatasetLayout("split_folders", ("CIFAR-100-dataset.zip",)),
        DatasetLayout("split_folders", ("CIFAR-100-dataset",)),
    ],
    "plant": [
        DatasetLayout("plant_village", ("Plant_leaf_diseases_dataset_without_augmentation.zip",)),
        DatasetLayout("plant_village", ("Plant_leave_diseases_dataset_without_augmentation",)),
        DatasetLayout("npz", ("plantvillage34.npz",)),
    ],
    "news": [
        DatasetLayout("tweets", ("topic_train.csv", "topic_valid.csv")),
        DatasetLayout("tweets", ("twitter_train_data.csv", "twitter_valid_data.csv")),
    ],
}


def layouts_of(dataset: str) -> list[DatasetLayout]:
    """The official download comes first."""
    return [*_LAYOUTS.get(dataset, []), DatasetLayout("npz", (f"{dataset}.npz",))]


def find_dataset(dataset: str, folders: Iterable[Path]) -> tuple[DatasetLayout, Path] | None:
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
