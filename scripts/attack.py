"""Attacks the chosen --rows of a dataset's images on the --surrogate network, and writes those.

--attack is `module:function` or `file.py:function`, and --options are its settings.
"""

from pathlib import Path
from typing import Any

from faultfirst.files.storage import read_array, read_json, write_array
from scripts.step import Facts, load_function, run


def main(
    images: Path,
    *,
    rows: Path,
    dataset: Path,
    surrogate: Path,
    attack: str,
    options: dict[str, Any],
    seed: int,
    threads: int = 1,
    out: Path,
) -> Facts:
    import keras

    from faultfirst.study.backend import make_repeatable, predictor

    make_repeatable(seed, threads)
    network = keras.saving.load_model(surrogate, compile=False)
    clean = read_array(images)[read_array(rows)]
    training = read_array(images)[: read_json(dataset)["training_rows"]]
    attacked = load_function(attack)(
        clean, surrogate=network, training_images=training, seed=seed, **options
    )
    write_array(out, attacked)
    predict = predictor(network)
    return {"attack_success": float((predict(clean) != predict(attacked)).mean())}


if __name__ == "__main__":
    run(main)
