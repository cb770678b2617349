"""Converts a Keras network to TFLite, with 8-bit weights or 8-bit weights and activations."""

from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.lite.python import schema_py_generated as schema
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from faultfirst.core.arrays import Array
from faultfirst.core.errors import FaultfirstError, suggestion
from faultfirst.files.storage import write_bytes
from faultfirst.study.compression.graph import inference_graph, is_recurrent, load_network
from faultfirst.study.datasets.scaling import network_inputs

MODES = ("dynamic_range", "full_integer")
CALIBRATION_ROWS = 500


def compress(
    model_path: str | Path,
    out: str | Path,
    *,
    calibration: Array | None = None,
    mode: str = "dynamic_range",
) -> dict[str, Any]:
    """Write the quantized model, and return its size beside the float TFLite model's.

    `calibration` holds training rows as the study stores them. Only "full_integer" reads it.
    """
    if mode not in MODES:
        raise FaultfirstError(f"There is no TFLite mode '{mode}'. {suggestion(mode, MODES)}")
    model = load_network(model_path)
    full_integer = mode == "full_integer"
    # A loop converts to built-in operators only at a fixed batch size, and is not calibrated.
    graph = inference_graph(model, batch=1 if is_recurrent(model) else None, unroll=full_integer)
    frozen = convert_variables_to_constants_v2(graph, lower_control_flow=False)
    converter = _converter(frozen)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if full_integer:
        _ask_for_integers(converter, calibration)
    compressed = converter.convert()
    facts = {
        "original_bytes": len(_converter(frozen).convert()),
        "compressed_bytes": len(compressed),
        "quantized_share": quantized_share(compressed),
    }
    write_bytes(out, compressed)
    return facts


def quantized_share(content: bytes) -> float:
    """The share of a TFLite model's weights and biases that are stored as quantized integers."""
    model = schema.ModelT.InitFromPackedBuf(content)
    quantized, floating = {}, {}  # By buffer, since tensors may share one.
    for graph in model.subgraphs:
        for tensor in graph.tensors:
            data = model.buffers[tensor.buffer].data
            if data is None or len(data) == 0:
                continue
            if tensor.quantization is not None and tensor.quantization.scale is not None:
                quantized[tensor.buffer] = int(np.prod(tensor.shape))
            elif tensor.type == schema.TensorType.FLOAT32:
                floating[tensor.buffer] = int(np.prod(tensor.shape))
    return sum(quantized.values()) / (sum(quantized.values()) + sum(floating.values()))


def _converter(frozen: Any) -> tf.lite.TFLiteConverter:
    return tf.lite.TFLiteConverter.from_concrete_functions([frozen])


def _ask_for_integers(converter: tf.lite.TFLiteConverter, calibration: Array | None) -> None:
    if calibration is None or len(calibration) == 0:
        raise FaultfirstError("Full-integer TFLite needs some training rows as 'calibration'.")
    spread = np.linspace(0, len(calibration) - 1, min(len(calibration), CALIBRATION_ROWS))
    rows = network_inputs(calibration[spread.astype(int)])
    converter.representative_dataset = lambda: ([row[np.newaxis]] for row in rows)
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    converter.inference_output_type = tf.int8
    if rows.dtype == np.float32:
        converter.inference_input_type = tf.int8
