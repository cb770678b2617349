"""TFLite models, on LiteRT."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

import numpy as np

from faultfirst.core.arrays import Array
from faultfirst.core.errors import FaultfirstError, needs_extra
from faultfirst.models.model import Batch, Model, reading
from faultfirst.models.runtimes.half_precision import LARGEST, OverflowWatch
from faultfirst.models.signature import (
    Opening,
    Signature,
    Tensor,
    choose_output,
    names_in_appended_zip,
)

with needs_extra("tflite", "Running a TFLite model"):
    from ai_edge_litert import schema_py_generated as schema
    from ai_edge_litert.interpreter import Interpreter

_ON_A_GPU = (
    "A CPU computes it in 32 bits, as here, but a GPU does not. For a CPU alone, compare its saved "
    "outputs."
)


def load(path: str | Path, *, threads: int = 1, output: str | None = None) -> Model:
    """Load a `.tflite` file. It runs at the batch size it was converted with, as on a device."""
    path = Path(path)
    with reading(path, "a TFLite model"):
        session = _Session(path, threads, output)
        class_names = names_in_appended_zip(path, (session.output.shape or ())[1:])
    kernels = "XNNPACK" if session.is_delegated() else "built-in kernels"
    watch, judged = OverflowWatch(str(path), _ON_A_GPU), session
    if session.has_half_weights():
        kernels += ", checked for overflow"
        with reading(path, "a TFLite model"):
            judged = session.watched_by(watch)
    model = session.signature.model(
        runtime=f"LiteRT {version('ai-edge-litert')} ({kernels})",
        forward=judged.forward,
        bare_forward=session.forward,
        overflows=watch.layers,
        class_names=class_names,
        is_calibrated=session.is_calibrated(),
        opening=Opening("tflite", path, session.signature, session.output_index),
    )
    if model.batch_size == 1:
        model = replace(model, forward=judged.forward_each, bare_forward=session.forward_each)
        return replace(model, batch_size=None, mixes_rows=False)
    return model


class _Session:
    def __init__(self, path: Path, threads: int, output: str | None) -> None:
        self.content, self.threads = path.read_bytes(), threads
        self.interpreter = Interpreter(model_content=self.content, num_threads=threads)
        graph = schema.Model.GetRootAs(self.content)
        _allocate(self.interpreter, graph, path)
        self.writes_variables = _writes_variables(graph)

        inputs = self.interpreter.get_input_details()
        outputs = self.interpreter.get_output_details()
        names = _signature_names(graph)
        tensors = [_tensor(details, names) for details in inputs]
        looks_up = {schema.BuiltinOperator.CAST, schema.BuiltinOperator.GATHER}
        self.signature = Signature(path, tensors, embeds=looks_up <= set(_builtin_codes(graph)))
        self.input_indices = [details["index"] for details in inputs]
        self.shapes = [tuple(details["shape"]) for details in inputs]
        chosen = outputs[choose_output(path, [_tensor(each, names) for each in outputs], output)]
        self.output, self.output_index = _tensor(chosen, names), chosen["index"]
        self.watch: OverflowWatch | None = None
        self.watched: dict[int, str] = {}

    def has_half_weights(self) -> bool:
        """The scales of quantized blocks are in half precision too, but are no op's operand."""
        operands = {index for op in self.interpreter._get_ops_details() for index in op["inputs"]}
        tensors = self.interpreter.get_tensor_details()
        return any(each["dtype"] == np.float16 for each in tensors if each["index"] in operands)

    def watched_by(self, watch: OverflowWatch) -> Self:
        """A copy in which every float result is an output, since XNNPACK keeps no others."""
        from ai_edge_litert.tools import flatbuffer_utils

        content = np.frombuffer(self.content, np.uint8)  # Else weights are packed byte by byte.
        model = flatbuffer_utils.read_model_from_bytearray(content)
        graph, varying, twin = model.subgraphs[0], set(self.input_indices), copy(self)
        results = list(self.input_indices)
        for operator in graph.operators:
            if operator.inputs is not None and varying.intersection(operator.inputs):
                made = [] if operator.outputs is None else list(map(int, operator.outputs))
                varying.update(made)
                results += made
        twin.watch, twin.watched = (
            watch,
            {
                index: (graph.tensors[index].name or b"").decode(errors="replace")
                for index in results
                if graph.tensors[index].type == schema.TensorType.FLOAT32
            },
        )
        inner = [index for index in twin.watched if index not in self.input_indices]
        graph.outputs, model.signatureDefs = list(dict.fromkeys([*graph.outputs, *inner])), None
        twin.content = bytes(flatbuffer_utils.convert_object_to_bytearray(model))
        twin.interpreter = Interpreter(model_content=twin.content, num_threads=self.threads)
        twin.interpreter.allocate_tensors()
        return twin

    def is_delegated(self) -> bool:
        return any(op["op_name"] == "DELEGATE" for op in self.interpreter._get_ops_details())

    def is_calibrated(self) -> bool:
        """Whether some op's result is quantized, and not just its weights."""
        results = {index for op in self.interpreter._get_ops_details() for index in op["outputs"]}
        tensors = self.interpreter.get_tensor_details()
        return any(each["quantization"][0] for each in tensors if each["index"] in results)

    def forward(self, batch: Batch) -> Array:
        return self.output.decode(self._invoke(list(self.signature.feed(batch).values())))

    def forward_each(self, batch: Batch) -> Array:
        """For a model that takes one row a call: the rows are still encoded all at once."""
        rows = zip(
            *(values[:, None] for values in self.signature.feed(batch).values()), strict=True
        )
        return self.output.decode(np.stack([self._invoke(row) for row in rows]))

    def _invoke(self, values: Sequence[Array]) -> Array:
        self._reset([value.shape for value in values])
        for index, value in zip(self.input_indices, values, strict=True):
            self.interpreter.set_tensor(index, value)
        self.interpreter.invoke()
        # Large negative values are attention masks, or meet a ReLU.
        peaks = (
            (self.interpreter.get_tensor(x).max(initial=0), y) for x, y in self.watched.items()
        )
        if self.watch and (layers := [name for peak, name in peaks if peak > LARGEST]):
            self.watch.report(layers[0])
        return self.interpreter.get_tensor(self.output_index)

    def _reset(self, shapes: list[tuple[int, ...]]) -> None:
        """Forget the last input, and make room for inputs of these shapes."""
        if self.writes_variables:  # Only a new interpreter resets resource variables.
            self.interpreter = Interpreter(model_content=self.content, num_threads=self.threads)
        if self.writes_variables or shapes != self.shapes:
            for index, shape in zip(self.input_indices, shapes, strict=True):
                self.interpreter.resize_tensor_input(index, shape)
            self.interpreter.allocate_tensors()
            self.shapes = shapes
        self.interpreter.reset_all_variables()


def _allocate(interpreter: Interpreter, graph: Any, path: Path) -> None:
    codes = (
        graph.OperatorCodes(index).CustomCode() for index in range(graph.OperatorCodesLength())
    )
    custom = sorted({code.decode() for code in codes if code})
    if flex := [name for name in custom if name.startswith("Flex")]:
        raise FaultfirstError(
            f"{path} uses TensorFlow ops that LiteRT lacks: {', '.join(flex)}. Convert it with "
            "TFLITE_BUILTINS alone (a recurrent model needs a fixed batch size for that), or run "
            "it elsewhere and give its saved outputs."
        )
    try:
        interpreter.allocate_tensors()
    except RuntimeError as error:
        if not custom:
            raise
        raise FaultfirstError(
            f"{path} uses custom ops that LiteRT lacks: {', '.join(custom)}. Give the model from "
            "before it was compiled for an accelerator, or run it on the device and give its "
            "saved outputs."
        ) from error


def _builtin_codes(graph: Any) -> list[int]:
    codes = (graph.OperatorCodes(index) for index in range(graph.OperatorCodesLength()))
    return [max(code.BuiltinCode(), code.DeprecatedBuiltinCode()) for code in codes]


def _writes_variables(graph: Any) -> bool:
    """Whether the model assigns to a resource variable on every call, and not just at the start."""
    codes = _builtin_codes(graph)
    if schema.BuiltinOperator.ASSIGN_VARIABLE not in codes:
        return False
    assigning, initialising = set(), set()
    for index, subgraph in enumerate(schema.ModelT.InitFromObj(graph).subgraphs):
        for operator in subgraph.operators or ():
            if codes[operator.opcodeIndex] == schema.BuiltinOperator.ASSIGN_VARIABLE:
                assigning.add(index)
            elif codes[operator.opcodeIndex] == schema.BuiltinOperator.CALL_ONCE:
                initialising.add(operator.builtinOptions.initSubgraphIndex)
    return bool(assigning - initialising)


def _signature_names(graph: Any) -> dict[int, str]:
    """The names that the model's author gave; the tensors' own are like 'PartitionedCall:1'."""
    names = {}
    for index in range(graph.SignatureDefsLength()):
        signature = schema.SignatureDefT.InitFromObj(graph.SignatureDefs(index))
        if signature.subgraphIndex == 0:
            for entry in [*(signature.inputs or ()), *(signature.outputs or ())]:
                names[entry.tensorIndex] = entry.name.decode()
    return names


def _tensor(details: dict[str, Any], names: dict[int, str]) -> Tensor:
    free = [None if size < 0 else int(size) for size in details["shape_signature"]]
    shape = (*map(int, details["shape"][:1]), *free[1:])
    name = names.get(details["index"], details["name"])
    return Tensor(name, shape, np.dtype(details["dtype"]), *details["quantization"])
