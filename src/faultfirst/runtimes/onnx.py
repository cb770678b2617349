"""ONNX models, on ONNX Runtime's CPU provider."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from faultfirst.core.arrays import Array
from faultfirst.core.errors import FaultfirstError, needs_extra
from faultfirst.runtimes.embedded_names import names_in_literal
from faultfirst.runtimes.model import Batch, Model, reading
from faultfirst.runtimes.scores import choose_output
from faultfirst.runtimes.signature import Opening, Signature, Tensor

with needs_extra("onnx", "Running an ONNX model"):
    import onnx
    import onnxruntime

ENGINE = f"ONNX Runtime {onnxruntime.__version__}"

_MISSING_OP = re.compile(
    r"([\w.:]+)\(-?\d+\) is not a registered|No Op registered for (\S+)|implementation for (\w+)"
)
_TYPES = {"float": "float32", "double": "float64", "string": "object"}


def load(path: str | Path, *, threads: int = 1, output: str | None = None) -> Model:
    """Load an `.onnx` file, with any external weights that lie beside it."""
    path = Path(path)
    with reading(path, "an ONNX model"):
        stored = onnx.load(path, format="protobuf", load_external_data=False)
        session = _open_or_name_missing_op(path, threads)
        inputs = [_tensor(each, stored.graph) for each in session.get_inputs()]
        outputs = [_tensor(each, stored.graph) for each in session.get_outputs()]
        embeds = _casts_to_integers(stored.graph, inputs[0].name)
    signature = Signature(path, inputs, channels_first=True, embeds=embeds)
    chosen = outputs[choose_output(path, outputs, output)]
    dictionary = _dictionary_labels(stored.graph, chosen.name)

    def forward(batch: Batch) -> Array:
        (scores,) = session.run([chosen.name], signature.feed(batch))
        if dictionary:
            return np.array([[row[label] for label in dictionary] for row in scores])
        return chosen.decode(scores)

    ops = set(_op_types(stored.graph))
    return signature.model(
        runtime=f"{ENGINE} (CPU)",
        forward=forward,
        class_names=tuple(map(str, dictionary)) or _declared_names(stored),
        opening=Opening("onnx", path, signature, chosen.name),
        is_calibrated=bool(ops & {"QuantizeLinear"}),
        # These ops take one scale from a whole batch.
        mixes_rows=True if any(op.startswith("DynamicQuantize") for op in ops) else None,
    )


def open_session(model: Path | bytes, threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    options.log_severity_level = 4  # Failures are raised; they need not be printed as well.
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _open_or_name_missing_op(path: Path, threads: int) -> Any:
    try:
        return open_session(path, threads)
    except Exception as error:
        if missing := _MISSING_OP.search(str(error)):
            raise FaultfirstError(
                f"{path} uses the op {missing[missing.lastindex or 0]}, which {ENGINE} lacks on a "
                "CPU. Export it with standard ops, upgrade onnxruntime, or run it elsewhere and "
                "give its saved outputs."
            ) from error
        raise


def _tensor(declared: Any, graph: Any) -> Tensor:
    if declared.type.startswith("seq(map"):  # scikit-learn's dictionaries of probabilities
        return Tensor(declared.name, None, np.dtype("float32"))
    element = declared.type.removeprefix("tensor(").removesuffix(")")
    shape = tuple(size if isinstance(size, int) and size > 0 else None for size in declared.shape)
    dtype = np.dtype(_TYPES.get(element, element))
    quantization = _quantization(graph, declared.name) if dtype.kind in "iu" else (0.0, 0)
    return Tensor(declared.name, shape or None, dtype, *quantization)


def _quantization(graph: Any, name: str) -> tuple[float, int]:
    """The scale and zero point of an integer input or output, from the node next to it."""
    constants = {each.name: each for each in graph.initializer}
    for node in graph.node:
        reads = node.op_type.startswith(("DequantizeLinear", "QLinear")) and node.input[0] == name
        if reads or (node.op_type == "QuantizeLinear" and node.output[0] == name):
            stored = [constants[each] for each in node.input[1:3] if each in constants]
            values = [onnx.numpy_helper.to_array(each) for each in stored]
            if values and values[0].size == 1:
                return values[0].item(), values[1].item() if values[1:] else 0
    return 0.0, 0


def _casts_to_integers(graph: Any, name: str) -> bool:
    integers = (onnx.TensorProto.INT32, onnx.TensorProto.INT64)
    casts = (node for node in graph.node if node.op_type == "Cast" and node.input[0] == name)
    return any(onnx.helper.get_node_attr_value(node, "to") in integers for node in casts)


def _op_types(graph: Any) -> Iterator[str]:
    for node in graph.node:
        yield node.op_type
        for attribute in node.attribute:
            yield from _op_types(attribute.g)


def _dictionary_labels(graph: Any, output: str) -> list[str | int]:
    for node in graph.node:
        if node.op_type == "ZipMap" and output in node.output:
            return _values_of(node.attribute[0])
    return []


def _scikit_learn_labels(graph: Any) -> tuple[str, ...] | None:
    """Without a ZipMap, they are in the classifier's node or in the table of its answers."""
    constants = {each.name: each for each in graph.initializer}
    answers = {node.output[0] for node in graph.node if node.op_type == "ArgMax"}
    for node in reversed(graph.node):
        looks_up = node.op_type == "ArrayFeatureExtractor" and node.input[1] in answers
        if looks_up and node.input[0] in constants:
            return tuple(map(str, onnx.numpy_helper.to_array(constants[node.input[0]]).flat))
        for labels in node.attribute:
            if labels.name.startswith("classlabels_"):
                return tuple(map(str, _values_of(labels)))
    return None


def _values_of(labels: Any) -> list[str | int]:
    return [label.decode() for label in labels.strings] or list(labels.ints)


def _declared_names(stored: Any) -> tuple[str, ...] | None:
    text = next((entry.value for entry in stored.metadata_props if entry.key == "names"), "")
    return names_in_literal(text) or _scikit_learn_labels(stored.graph)
