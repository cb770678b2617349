"""`compress` on a published model beside stock recipes and NNCF, and `explain` on their damage.

Every tool gets the same first inputs. The truth comes from the labelled rest, which none has seen.
`explain` gets the first stock recipe of each kind that is surely beyond the limit.
"""

import os
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from faultfirst.compare.command import compare
from faultfirst.compress.command import compress
from faultfirst.compress.float_model import FloatModel, quietly, size_of
from faultfirst.compress.formats.format import Device
from faultfirst.compress.gate import CompressionGate
from faultfirst.compress.workbench import Workbench
from faultfirst.core.arrays import Array, Ints
from faultfirst.core.errors import FaultfirstError, blaming
from faultfirst.core.task import UNLABELLED
from faultfirst.encoders.pretrained import hub_file
from faultfirst.explain.command import explain
from faultfirst.io.cache import Cache
from faultfirst.io.folders import ResultFolder
from faultfirst.io.storage import read_json
from faultfirst.models.introspection.pair import InputPreparer
from faultfirst.models.preprocessing import read_settings
from faultfirst.models.quantizers.onnx import export_to_onnx
from faultfirst.study.deployed import labelled_inputs
from faultfirst.study.deployed.models import classifier_for, hub_folder, raw_outputs
from faultfirst.study.deployed.timm_networks import export_timm_network

Row = dict[str, Any]

_CALIBRATION_ROWS, _MOST_UNSEEN = 128, 5000
_Z = 1.96
_NNCF_MINUTES = 10  # Of CPU time. It has no limit of its own.
_RUINED = -0.2  # No verdict is sought on a model that loses more.


@dataclass(frozen=True)
class _Case:
    original: Path
    inputs: Array
    labels: Ints
    seen: int
    pixels: str | None
    max_drop: float
    scratch: Path

    @property
    def given(self) -> dict[str, Any]:
        reading = {"pixels": self.pixels, "cache": self.scratch / "cache", "threads": 1}
        return {"original": self.original, "inputs": self.inputs[: self.seen], **reading}

    def is_right(self, model: Path) -> Array:
        unseen = slice(self.seen, self.seen + _MOST_UNSEEN)
        raw = raw_outputs(classifier_for(model, self.inputs[unseen], self.pixels, 1), Cache(False))
        return (raw.argmax(axis=1) == self.labels[unseen]) & ~np.isnan(raw).any(axis=1)

    @cached_property
    def was_right(self) -> Array:
        return self.is_right(self.original)

    def truth(self, model: Path) -> Row:
        gains = self.is_right(model).astype(int) - self.was_right
        change, error = gains.mean(), _Z * gains.std() / len(gains) ** 0.5
        word = "within" if change - error >= -self.max_drop else "too few to decide"
        word = "beyond" if change + error < -self.max_drop else word
        known = {"unseen": len(gains), "change": float(change), "error": float(error)}
        return {"bytes": size_of(model), **known, "truth": word}


def trials_of(
    subject: Mapping[str, Any], files: Mapping[str, Path], max_drop: float, scratch: Path
) -> dict[str, list[Row]]:
    """The rows of both tables."""
    data = labelled_inputs_of(subject, files)
    original = float_model(subject, files, scratch)
    case = _Case(
        original,
        data.inputs,
        data.labels,
        subject["seen"],
        subject.get("pixels"),
        max_drop,
        scratch,
    )
    models = [{"method": "original", **case.truth(original)}, _ours(case)]
    mending: dict[str, Row] = {}
    for name, kind, model in _stock_models(case):
        row = {"method": name, **case.truth(model)}
        if row["change"] > _RUINED:
            labelled = {"labels": case.labels[: case.seen], "max_drop": max_drop}
            row["verdict"] = compare(**case.given, compressed=model, **labelled).verdict
        models.append(row)
        can_be_explained = original.suffix in (".onnx", ".tflite")
        if row["truth"] == "beyond" and kind not in mending and can_be_explained:
            mending[kind] = {"recipe": name, **_mended(case, model, row)}
    if original.suffix == ".onnx":
        models.append(_nncf(case))
    return {"models": models, "mending": [*mending.values()]}


def labelled_inputs_of(subject: Mapping[str, Any], files: Mapping[str, Path]) -> Any:
    return getattr(labelled_inputs, subject["reader"])(*(files[name] for name in subject["data"]))


def float_model(subject: Mapping[str, Any], files: Mapping[str, Path], scratch: Path) -> Path:
    (scratch / "original").mkdir()
    out = scratch / "original" / f"float.{subject['format']}"
    if "file" in subject and files[subject["file"]].suffix == out.suffix:
        return files[subject["file"]]
    with quietly():
        if "file" in subject:
            _keras_2_to_coreml(files[subject["file"]], out)
        elif subject["hub"].startswith("timm/"):
            from safetensors.numpy import load_file

            folder = hub_folder(subject["hub"])
            architecture = read_json(folder / "config.json")["architecture"]
            export_timm_network(architecture, load_file(folder / "model.safetensors"), out)
        else:
            export_to_onnx(hub_folder(subject["hub"]), out)
    for name in ("config.json", "vocab.txt") if subject["reader"] == "sentiments" else ():
        out.with_name(name).write_bytes(hub_file(subject["hub"], name).read_bytes())
    return out


def _keras_2_to_coreml(model: Path, out: Path) -> None:
    import coremltools
    import tensorflow as tf
    import tf_keras

    network = tf_keras.models.load_model(model, compile=False)
    shape = tf.TensorSpec((1, *network.input_shape[1:]))
    traced = tf.function(network, autograph=False).get_concrete_function(shape)
    how = {"source": "tensorflow", "convert_to": "neuralnetwork", "skip_model_load": True}
    coremltools.convert([traced], **how).save(str(out))


def _ours(case: _Case) -> Row:
    """It gets only the labels that it asks for."""
    began, out = time.process_time(), case.scratch / "compressed"
    compress(**case.given, max_drop=case.max_drop, out=out)
    seconds, saved = time.process_time() - began, ResultFolder.opened(out)[1]
    gate, pool, known = CompressionGate(saved), saved.pool, np.full(len(saved.pool), UNLABELLED)
    while asked := (result := gate.conclude(pool.with_labels(known))).to_label:
        known[pool.ids.rows_of(asked)] = case.labels[np.array(asked, int)]
    row: Row = {"method": "compress", "verdict": result.verdict, "labels": result.labelled}
    row |= {"recipe": result.recommended, "seconds": seconds}
    if result.recommended is None:
        return row
    return row | case.truth(out / "finalists" / f"{result.recommended}{case.original.suffix}")


def _stock_models(case: _Case) -> Iterator[tuple[str, str, Path]]:
    (scratch := case.scratch / "stock").mkdir()
    original = classifier_for(case.original, case.inputs[: case.seen], case.pixels, 1)
    floats = FloatModel(case.original, original, Device(), scratch)
    settings = read_settings({"pixels": case.pixels}, "original")
    bench = Workbench(floats, original, settings, np.arange(_CALIBRATION_ROWS), 1)
    for name, recipe in floats.format.stock().items():
        if bench.harm_of(recipe) is not None:
            bench.build(recipe, model := scratch / f"{name}{floats.suffix}")
            yield name, recipe.kind, model
            model.unlink()


def _mended(case: _Case, model: Path, damaged: Row) -> Row:
    began, out = time.process_time(), case.scratch / f"explained-{model.stem}"
    try:
        mended = explain(**case.given, compressed=model, embed=False, out=out).mended
    except FaultfirstError as error:
        print(error)
        mended = None
    after, seconds = damaged, time.process_time() - began
    if mended and mended.model:  # Beside the given model lie any files that say how it is fed.
        after = case.truth(moved := Path(mended.model).replace(model.with_stem("mended")))
        moved.unlink()
    return {
        "unseen": damaged["unseen"],
        "was_mended": mended is not None,
        **{f"{name}_before": damaged[name] for name in ("change", "bytes")},
        **{f"{name}_after": after[name] for name in ("change", "bytes")},
        "won_back": 1 - after["change"] / damaged["change"],
        "seconds": seconds,
    }


def _nncf(case: _Case) -> Row:
    """`quantize_with_accuracy_control`, with every label and its defaults."""
    os.environ["NNCF_CI"] = "1"  # Else it reports its use to its makers.
    import nncf
    import onnx

    from faultfirst.models.runtimes.onnx.sessions import open_session

    classifier = classifier_for(case.original, case.inputs[: case.seen], case.pixels, 1)
    assert classifier.model.opening is not None
    batches = InputPreparer(classifier).batches(np.arange(case.seen))
    feeds = map(classifier.model.opening.signature.feed, batches)
    items = list(zip(feeds, case.labels, strict=False))

    def accuracy(model: Any, some: Any) -> tuple[float, list[float]]:
        if time.process_time() - began > 60 * _NNCF_MINUTES:
            raise TimeoutError(f"it was stopped after {_NNCF_MINUTES} CPU minutes")
        session = open_session(model.SerializeToString(), 1)
        hits = [float(session.run(None, feed)[0].argmax() == label) for feed, label in some]
        return float(np.mean(hits)), hits

    began, data = time.process_time(), nncf.Dataset(items, lambda item: item[0])
    kind = {"model_type": nncf.ModelType.TRANSFORMER} if _attends(case.original) else {}
    row: Row = {"method": "nncf", "labels": case.seen}
    try:
        with blaming("NNCF", "failed", ""), quietly():
            floats = onnx.load(case.scratch / "stock/float.onnx")
            made = nncf.quantize_with_accuracy_control(
                floats, data, data, accuracy, max_drop=case.max_drop, **kind
            )
    except FaultfirstError as error:
        return row | {"verdict": str(error).strip()}
    del made.graph.value_info[:]  # As ours does.
    onnx.save(made, out := case.scratch / "stock/nncf.onnx")
    return row | {"seconds": time.process_time() - began, **case.truth(out)}


def _attends(model: Path) -> bool:
    import onnx

    return sum(node.op_type == "Softmax" for node in onnx.load(model).graph.node) > 1
