"""Makes one model of a family by its recipe, and runs it as the tool would."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from faultfirst.core.arrays import Array
from faultfirst.core.outputs import Outputs
from faultfirst.encoders import load_encoder, zero_shot
from faultfirst.encoders.pretrained import hub_file
from faultfirst.io.cache import Cache
from faultfirst.io.inputs import open_inputs
from faultfirst.io.storage import read_json
from faultfirst.io.streaming import stream
from faultfirst.models.classifier import Classifier
from faultfirst.models.preprocessing import read_settings
from faultfirst.models.quantizers.onnx import Feed, export_to_onnx, quantize_onnx

_CALIBRATION_ROWS = 64


def make_model(
    recipe: Mapping[str, Any], source: Path | str, inputs: Array, pixels: str | None, out: Path
) -> None:
    """`source` is a published file or a hub model. `out` is a folder, which gets `model.*`."""
    out.mkdir(parents=True, exist_ok=True)
    tool, pruned = recipe.get("tool"), recipe.get("pruned", 0)
    if tool == "tflite":
        from faultfirst.models.quantizers.tflite import compress_keras_2

        return compress_keras_2(Path(source), out / "model.tflite", pruned=pruned)
    with tempfile.TemporaryDirectory() as scratch:
        if isinstance(source, str):
            if inputs.dtype.kind == "U":
                shutil.copyfile(hub_file(source, "vocab.txt"), out / "vocab.txt")
                shutil.copyfile(hub_file(source, "config.json"), out / "config.json")
            floats = Path(scratch) / "model.onnx"
            export_to_onnx(hub_folder(source), floats, pruned=pruned)
        else:
            floats = source
        if tool is None:
            shutil.copyfile(floats, out / f"model{floats.suffix}")
        else:
            calibration = _feeds(floats, inputs[:_CALIBRATION_ROWS], pixels)
            quantize_onnx(floats, out / "model.onnx", tool, calibration)
    return None


def hub_folder(repository: str) -> Path:
    hub_file(repository, "config.json")
    return hub_file(repository, "model.safetensors").parent


def fetch(repositories: Sequence[str], readers: Sequence[str], images: Array, texts: Array) -> None:
    """The hub's models, and the encoders and judges that the tool has for such test sets."""
    for repository in repositories:
        hub_file(repository, "model.safetensors")
        if "vocab_size" in read_json(hub_file(repository, "config.json")):
            hub_file(repository, "vocab.txt")
    if {"images", "photos"} & {*readers}:
        load_encoder("dinov2", 1)(images)
    if "photos" in readers:
        load_encoder("siglip", 1)(images)
        zero_shot.caption_points(["cat"], Cache(False), 1)
    if "sentiments" in readers:
        load_encoder("minilm", 1)(texts)


def model_in(folder: Path) -> Path:
    return next(folder.glob("model.*"))


def classifier_for(model: Path, inputs: Array, pixels: str | None, threads: int) -> Classifier:
    opened = open_inputs(inputs, text_column=None, cache=Cache(False), threads=threads)
    return Classifier.load(model, read_settings({"pixels": pixels}, "compressed"), opened, threads)


def raw_outputs(classifier: Classifier, cache: Cache) -> Array:
    inputs, step = classifier.inputs, classifier.computation("the model")
    return stream(inputs, np.arange(len(inputs)), [step], cache, "Predicting").results[step.name]


def outputs_of(classifier: Classifier, class_count: int, cache: Cache) -> Outputs:
    """A background class before the others is dropped."""
    outputs = classifier.outputs(raw_outputs(classifier, cache))
    return outputs.with_columns(np.arange(outputs.class_count)[-class_count:], None)


def _feeds(model: Path, images: Array, pixels: str | None) -> Iterator[Feed]:
    import onnxruntime

    name = onnxruntime.InferenceSession(model).get_inputs()[0].name
    for image in classifier_for(model, images, pixels, 1).prepare(images):
        yield {name: np.asarray(image, np.float32).transpose(2, 0, 1)[None]}
