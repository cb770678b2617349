"""A TFLite graph, opened up by adding inputs and outputs to a copy in memory.

LiteRT can keep every tensor by itself, but not with the XNNPACK kernels that gave the answers.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from ai_edge_litert.tools import flatbuffer_utils

from faultfirst.core.arrays import Array
from faultfirst.models.introspection.graph import (
    SCORES,
    Feed,
    Key,
    Node,
    OpenedGraph,
    Part,
    Spliced,
    Steps,
    Values,
)
from faultfirst.models.quantizers.recipe import Recipe
from faultfirst.models.signature import Opening

_PARTS: dict[Part, str] = {
    "weights": "CONV_2D DEPTHWISE_CONV_2D TRANSPOSE_CONV CONV_3D FULLY_CONNECTED BATCH_MATMUL "
    "UNIDIRECTIONAL_SEQUENCE_LSTM",
    "finish": "RELU RELU6",
    "move": "RESHAPE SQUEEZE EXPAND_DIMS TRANSPOSE CAST",
    "quantize": "QUANTIZE",
    "dequantize": "DEQUANTIZE",
}
_PART_OF = {op: part for part, ops in _PARTS.items() for op in ops.split()}
_OPS = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
_TYPES = {code: name.lower() for name, code in vars(schema.TensorType).items() if name.isupper()}


class TfliteGraph(OpenedGraph):
    def __init__(self, opening: Opening, threads: int) -> None:
        content = np.fromfile(opening.path, np.uint8)  # Else weights are packed byte by byte.
        self._model, self._threads = flatbuffer_utils.read_model_from_bytearray(content), threads
        self._model.signatureDefs = None
        self._graph = self._model.subgraphs[0]
        self.size, self.scores = len(content), opening.scores
        self.inputs = list(map(int, self._graph.inputs))
        self.nodes = list(self._nodes())
        varying = [*self.inputs, *(key for node in self.nodes for key in node.outputs)]
        self.floats = {key for key in varying if self._type_of(key) == "float32"}
        self.steps = {key: steps for key in varying if (steps := self._steps_of(key))}
        inner = [steps.dtype.name for key, steps in self.steps.items() if key not in self.inputs]
        stored = [x for x in self._graph.tensors if _TYPES[x.type] in ("int8", "int4")]
        scales = [x.quantization.scale for x in stored if x.quantization is not None]
        is_hybrid = stored and all(
            _op_of(self._model, x) != "DEQUANTIZE" for x in self._graph.operators
        )
        self.recipe = Recipe(
            "static" if self.steps else "dynamic" if is_hybrid else "weights",
            weights="int4" if any(_TYPES[x.type] == "int4" for x in stored) else "int8",
            per_channel=any(each is not None and len(each) > 1 for each in scales),
            activations=max(inner, key=inner.count, default="int8"),
            input_type=self._edge_type(self.inputs),
            output_type=self._edge_type([self.scores]),
        )

    def name_of(self, key: Key) -> str:
        return (self._graph.tensors[key].name or b"").decode(errors="replace") or f"tensor {key}"

    def reader(self, keys: Sequence[Key]) -> Callable[[Feed], Values]:
        run = self._runner(self.inputs, keys)
        return lambda feed: dict(zip(keys, run(feed), strict=True))

    def spliced(self, cuts: Sequence[Key]) -> Spliced:
        """This changes the graph in memory, since a copy would double a large model."""
        added_tensors = {cut: self._splice(cut) for cut in cuts}
        own, keep, add = zip(*added_tensors.values(), strict=True)
        invoke = self._runner([*self.inputs, *keep, *add], [*own, self.scores])
        factors = {value: np.full(1, value, np.float32) for value in (False, True)}
        zeros: dict[Key, Array] = {}
        shapes: list[tuple[int, ...]] = []

        def run(feed: Feed, replaced: Values, added: Values) -> Values:
            if shapes != [values.shape for values in feed]:
                shapes[:] = [values.shape for values in feed]
                zeros.update(dict.fromkeys(cuts, factors[False]))
            given = replaced | added
            keeping = [factors[cut not in replaced] for cut in cuts]
            results = invoke([*feed, *keeping, *(given.get(cut, zeros[cut]) for cut in cuts)])
            for cut, result in zip(cuts, results, strict=False):
                if zeros[cut].shape != result.shape:  # A change of shape costs more than zeros do.
                    zeros[cut] = np.zeros_like(result)
            return dict(zip([*cuts, SCORES], results, strict=True))

        return run

    def _splice(self, cut: Key) -> tuple[int, int, int]:
        """Makes `cut` = own × keep + add, and returns those three."""
        operators = self._graph.operators
        place = next(place for place, op in enumerate(operators) if cut in list(op.outputs))
        own, kept = self._new_tensor(cut), self._new_tensor(cut)
        keep, add = self._new_tensor(), self._new_tensor()
        operators[place].outputs = [own if key == cut else key for key in operators[place].outputs]
        operators[place + 1 : place + 1] = [
            self._new_op("MUL", [own, keep], kept),
            self._new_op("ADD", [kept, add], cut),
        ]
        return own, keep, add

    def _new_tensor(self, like: Key | None = None) -> int:
        tensor, tensors = schema.TensorT(), self._graph.tensors
        tensor.name, tensor.shape = f"spliced {len(tensors)}", [1]
        if like is not None:
            tensor.shape, tensor.shapeSignature = tensors[like].shape, tensors[like].shapeSignature
        tensors.append(tensor)
        return len(tensors) - 1

    def _new_op(self, name: str, inputs: list[int], output: Key) -> Any:
        code, op = schema.OperatorCodeT(), schema.OperatorT()
        code.builtinCode = code.deprecatedBuiltinCode = getattr(schema.BuiltinOperator, name)
        self._model.operatorCodes.append(code)
        op.opcodeIndex, op.inputs, op.outputs = len(self._model.operatorCodes) - 1, inputs, [output]
        op.builtinOptionsType = getattr(schema.BuiltinOptions, f"{name.title()}Options")
        op.builtinOptions = getattr(schema, f"{name.title()}OptionsT")()
        return op

    def _runner(
        self, inputs: Sequence[Key], outputs: Sequence[Key]
    ) -> Callable[[Feed], list[Array]]:
        self._graph.inputs, self._graph.outputs = list(inputs), list(dict.fromkeys(outputs))
        content = bytes(flatbuffer_utils.convert_object_to_bytearray(self._model))
        interpreter = Interpreter(model_content=content, num_threads=self._threads)
        shapes: list[tuple[int, ...]] = []

        def run(feed: Feed) -> list[Array]:
            if shapes != [values.shape for values in feed]:
                shapes[:] = [values.shape for values in feed]
                for key, shape in zip(inputs, shapes, strict=True):
                    interpreter.resize_tensor_input(key, shape)
                interpreter.allocate_tensors()
            interpreter.reset_all_variables()
            for key, values in zip(inputs, feed, strict=True):
                interpreter.set_tensor(key, values)
            interpreter.invoke()
            return [interpreter.get_tensor(key) for key in outputs]

        return run

    def _nodes(self) -> Iterator[Node]:
        varying = set(self.inputs)
        for operator in self._graph.operators:
            reads = [] if operator.inputs is None else map(int, operator.inputs)
            inputs = tuple(key for key in reads if key in varying)
            if inputs and operator.outputs is not None and len(operator.outputs):
                varying.update(outputs := tuple(map(int, operator.outputs)))
                op = _op_of(self._model, operator)
                yield Node(self.name_of(outputs[0]), op, _PART_OF.get(op, "other"), inputs, outputs)

    def _type_of(self, key: Key) -> str:
        return _TYPES[self._graph.tensors[key].type]

    def _edge_type(self, keys: Sequence[Key]) -> str:
        return next((self._type_of(key) for key in keys if key in self.steps), "float32")

    def _steps_of(self, key: Key) -> Steps | None:
        stored = self._graph.tensors[key].quantization
        is_integer = self._type_of(key) in ("int8", "uint8", "int16")
        if not is_integer or stored is None or stored.scale is None or len(stored.scale) != 1:
            return None
        zero_point = 0 if stored.zeroPoint is None else int(stored.zeroPoint[0])
        return Steps(float(stored.scale[0]), zero_point, np.dtype(self._type_of(key)))


def _op_of(model: Any, operator: Any) -> str:
    code = model.operatorCodes[operator.opcodeIndex]
    return _OPS.get(max(code.builtinCode, code.deprecatedBuiltinCode), "CUSTOM")
