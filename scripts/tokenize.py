"""Turns texts into word ids, with a --vocabulary of the training rows' commonest words."""

from pathlib import Path

from faultfirst.files.storage import read_array, read_json, write_array
from faultfirst.study.datasets.tokens import tokenize
from scripts.step import run


def main(texts: Path, *, dataset: Path, vocabulary: int, length: int, out: Path) -> None:
    rows = read_json(dataset)["training_rows"]
    write_array(out, tokenize(read_array(texts), rows, vocabulary=vocabulary, length=length))


if __name__ == "__main__":
    run(main)
