"""Quantize a TFLite model. It needs litert-quantizer."""

import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.tools import flatbuffer_utils
from litert_quantizer import Quantizer, qtyping

OPS = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
# For each op with weights: which operand they are, and the axis of their channels.
WEIGHTED = {
    **dict.fromkeys(("CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED", "EMBEDDING_LOOKUP"), (1, 0)),
    **dict.fromkeys(("DEPTHWISE_CONV_2D", "BATCH_MATMUL"), (1, -1)),
    "GATHER": (0, 0),
}
_EVERY_OP, _MIN_MAX = qtyping.TFLOperationName.ALL_SUPPORTED, "min_max_uniform_quantize"


def prepare(original: Path, out: Path) -> None:
    """Give every tensor a name of its own. The model stays in floats."""
    model = read(original)
    tensors = [tensor for graph in model.subgraphs for tensor in graph.tensors]
    times = Counter(tensor.name for tensor in tensors)
    for number, tensor in enumerate(tensors):
        if not tensor.name or times[tensor.name] > 1:
            tensor.name = b"tensor %d" % number
    for code in model.operatorCodes:  # Older converters wrote only the second.
        code.builtinCode = max(code.builtinCode, code.deprecatedBuiltinCode)
    _write(flatbuffer_utils.convert_object_to_bytearray(model), out, original)


def build(prepared: Path, out: Path, recipe: dict[str, Any]) -> None:
    """`precisions` holds bits, and the size of a block: 0 is a channel, and -1 a tensor."""
    model, kind = read(prepared), recipe["kind"]
    usual = 8, 0 if recipe["per_channel"] else -1
    precisions = {name: x for name, x in recipe["precisions"].items() if x[0] < 32}
    layers: list[Any] = []
    for weights, graph, op, name in list(weights_in(model)):
        result, precision = graph.tensors[op.outputs[0]], precisions.get(_text(weights))
        is_spared = _text(result) in recipe["spared"]
        if name in ("GATHER", "EMBEDDING_LOOKUP") and not is_spared and kind != "half":
            is_left = kind == "weights" or (kind, name) == ("static", "GATHER")
            precision = precision if is_left else precision or usual
        if precision and name == "GATHER":
            name, result = "EMBEDDING_LOOKUP", _as_lookup(model, graph, op)
        if precision:
            layers.append((result, name, is_spared, *precision))
    tensors = _shorten_names(model)
    quantizer = Quantizer(bytes(flatbuffer_utils.convert_object_to_bytearray(model)))
    activation_bits = 16 if recipe["activations"] == "int16" else 8
    if kind == "half":
        quantizer.add_weight_only_config(".*", _EVERY_OP, 16, algorithm_key="float_casting")
    elif kind == "dynamic":
        quantizer.add_dynamic_config(".*", _EVERY_OP, 8, _granularity(usual[1]))
    elif kind == "static":
        quantizer.add_static_config(".*", _EVERY_OP, activation_bits, 8, _granularity(usual[1]))
    for name in filter(tensors.__contains__, recipe["spared"]):
        quantizer.update_quantization_recipe(_scope(tensors[name]), _EVERY_OP, None, "no_quantize")
    for result, name, is_spared, bits, block in layers:
        scope, granularity = _scope(result), _granularity(block)
        algorithm = "OCTAV" if bits < 8 and recipe["clips_weights"] else _MIN_MAX
        if block > 0 or bits == 2 or name == "EMBEDDING_LOOKUP":  # These have kernels of their own.
            quantizer.add_dynamic_config(scope, _EVERY_OP, bits, granularity, algorithm)
        elif kind == "static" and not is_spared:
            quantizer.add_static_config(
                scope, _EVERY_OP, activation_bits, bits, granularity, algorithm
            )
        else:
            stored = qtyping.TensorQuantizationConfig(bits, algorithm != _MIN_MAX, granularity)
            config = qtyping.OpQuantizationConfig(None, stored, explicit_dequantize=True)
            quantizer.update_quantization_recipe(scope, _EVERY_OP, config, algorithm)
    for edge in ("input", "output"):
        _set_edge(quantizer, qtyping.TFLOperationName(edge.upper()), recipe[f"{edge}_type"])
    ranges = {  # Without axes they fit a constant of any rank, such as a ViT's class token.
        _text(tensors[name]): {"min": np.array(low, "f4"), "max": np.array(high, "f4")}
        for name, (low, high) in recipe["ranges"].items()
    }
    made = quantizer.quantize(
        ranges or None, enable_progress_bar=False, enable_progress_report=False
    )
    _write(made.quantized_model, out, prepared)


def read(path: Path) -> Any:
    """From an array, since weights that lie behind the graph are otherwise packed byte by byte."""
    return flatbuffer_utils.read_model_from_bytearray(np.fromfile(path, np.uint8))


def op_name(model: Any, op: Any) -> str:
    code = model.operatorCodes[op.opcodeIndex]
    return OPS.get(max(code.builtinCode, code.deprecatedBuiltinCode), "CUSTOM")


def weights_in(model: Any) -> Iterator[tuple[Any, Any, Any, str]]:
    """Each stored matrix or kernel, with its graph, an op that reads it, and that op's kind."""
    for graph in model.subgraphs:
        for op in graph.operators or ():
            if (name := op_name(model, op)) not in WEIGHTED:
                continue
            weights = graph.tensors[op.inputs[WEIGHTED[name][0]]]
            data = model.buffers[weights.buffer].data
            is_stored = data is not None and len(data) and len(weights.shape) > 1
            if is_stored and (name != "GATHER" or _is_a_lookup(graph, op)):
                yield weights, graph, op, name


def _text(tensor: Any) -> str:
    return tensor.name.decode(errors="replace")


def _sides(tensor: Any) -> list[int]:
    sides = tensor.shape if tensor.shapeSignature is None else tensor.shapeSignature
    return [] if sides is None else list(map(int, sides))


def _is_a_lookup(graph: Any, op: Any) -> bool:
    table, result = graph.tensors[op.inputs[0]], graph.tensors[op.outputs[0]]
    is_by_row = op.builtinOptions is None or not op.builtinOptions.axis
    is_float = table.type != schema.TensorType.INT32 and len(table.shape) == 2
    return is_by_row and is_float and _sides(result).count(-1) < 2


def _as_lookup(model: Any, graph: Any, gather: Any) -> Any:
    """The quantizer compresses a table only for EMBEDDING_LOOKUP, which takes a flat list."""
    (table, ids), (result,), ops = gather.inputs, gather.outputs, []
    shape, width = graph.tensors[result].shape, graph.tensors[table].shape[1]
    count, whole = int(np.prod(shape) // width), schema.TensorType.INT32

    def tensor(kind: int, sides: Any, values: Any = None) -> int:
        new = schema.TensorT()
        new.type, new.shape, new.buffer = kind, list(sides), len(model.buffers)
        new.name = b"lookup %d" % new.buffer
        model.buffers.append(schema.BufferT())
        model.buffers[-1].data = None if values is None else np.int32(values).view(np.uint8)
        graph.tensors.append(new)
        return len(graph.tensors) - 1

    def op(name: str, inputs: list[int], output: int) -> int:
        code, new = schema.OperatorCodeT(), schema.OperatorT()
        code.builtinCode = code.deprecatedBuiltinCode = getattr(schema.BuiltinOperator, name)
        new.opcodeIndex, new.inputs, new.outputs = len(model.operatorCodes), inputs, [output]
        model.operatorCodes.append(code)
        ops.append(new)
        return output

    if graph.tensors[ids].type != whole:
        ids = op("CAST", [ids], tensor(whole, shape[:-1]))
    flat = op("RESHAPE", [ids, tensor(whole, [1], [-1])], tensor(whole, [count]))
    rows = op("EMBEDDING_LOOKUP", [flat, table], tensor(schema.TensorType.FLOAT32, [count, width]))
    op("RESHAPE", [rows, tensor(whole, [len(shape)], _sides(graph.tensors[result]))], result)
    place = next(place for place, each in enumerate(graph.operators) if each is gather)
    graph.operators[place : place + 1] = ops
    return graph.tensors[rows]


def _shorten_names(model: Any) -> dict[str, Any]:
    """A converter's names can be a tenth of a small model. Returns the tensors by the old ones."""
    tensors = {}
    for number, graph in enumerate(model.subgraphs):
        edges = {*graph.inputs, *graph.outputs} if number == 0 else ()
        for index, tensor in enumerate(graph.tensors):
            tensors[_text(tensor)] = tensor
            if index not in edges:
                tensor.name = b"t%d" % len(tensors)
    return tensors


def _scope(result: Any) -> str:
    """The quantizer knows an op by its results' names, each followed by a semicolon."""
    return "(^|;)" + "".join(x if x.isalnum() else f"\\{x}" for x in _text(result)) + ";"


def _granularity(block: int) -> Any:
    names = {0: "CHANNELWISE", -1: "TENSORWISE"}
    return qtyping.QuantGranularity(names.get(block, f"BLOCKWISE_{block}"))


def _set_edge(quantizer: Any, edge: Any, kind: str) -> None:
    if kind == "float32":
        quantizer.update_quantization_recipe("", edge, None, "no_quantize")
        return
    dtype = qtyping.TensorDataType("UINT" if kind == "uint8" else "INT")
    is_wide = kind == "int16"
    held = qtyping.TensorQuantizationConfig(16 if is_wide else 8, is_wide, dtype=dtype)
    weights, integers = qtyping.TensorQuantizationConfig(8), qtyping.ComputePrecision.INTEGER
    config = qtyping.OpQuantizationConfig(held, weights, integers)
    quantizer.update_quantization_recipe("", edge, config)


def _write(content: Any, out: Path, source: Path) -> None:
    """A model with metadata is also an archive, which holds its classes' names."""
    out.write_bytes(content)
    if zipfile.is_zipfile(source):
        with zipfile.ZipFile(source) as old, zipfile.ZipFile(out, "a") as new:
            for member in old.infolist():
                new.writestr(member, old.read(member))
