"""Train a small model of several labels on GoEmotions, and quantize it with ONNX Runtime.

    python -m benchmarks.tasks.goemotions_model goemotions.csv FOLDER

The table has the columns id, text, labels and split. A fifth of its training comments is kept back
as the split `development`. FOLDER gets both models, and each split's features, texts and labels.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
from onnxruntime.quantization import quantize_dynamic
from skl2onnx import to_onnx
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neural_network import MLPClassifier

WORDS, HIDDEN, EPOCHS = 2000, 64, 12


def splits(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    training = table[table.split == "train"]
    development = training.sample(frac=0.2, random_state=0)
    test = table[table.split == "test"]
    return {"train": training.drop(development.index), "development": development, "test": test}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    folder, table = arguments.folder, pd.read_csv(arguments.table)
    folder.mkdir(parents=True, exist_ok=True)
    parts = splits(table)
    training, truth = parts.pop("train"), table.labels.str.get_dummies("|")
    words = TfidfVectorizer(max_features=WORDS, sublinear_tf=True, dtype=np.float32)
    features = words.fit_transform(training.text)
    network = MLPClassifier([HIDDEN], learning_rate_init=0.005, max_iter=EPOCHS, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit(features, truth.loc[training.index])

    model = to_onnx(network, features[:1].toarray(), options={"zipmap": False})
    onnx.save(model, folder / "original.onnx")
    quantize_dynamic(folder / "original.onnx", folder / "int8.onnx")
    (folder / "classes.txt").write_text("\n".join(truth.columns))
    for name, part in parts.items():
        rows = words.transform(part.text).toarray()
        np.savez_compressed(folder / f"{name}.npz", x=rows, ids=part.id.to_numpy(str))
        part[["id", "text", "labels"]].to_csv(folder / f"{name}.csv", index=False)


if __name__ == "__main__":
    main()
