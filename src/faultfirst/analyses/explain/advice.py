"""What to try, as a sentence and as lines for the quantizer that made the model."""

import re
from collections.abc import Sequence

from faultfirst.analyses.explain.findings import Advice, LayerBlame
from faultfirst.core.remarks import counted, some_of
from faultfirst.runtimes.inside.graph import Recipe

_SHARE_TO_MEND = 0.8
_LEAST_BLAME = 0.05
_MOST_BLAME_LEFT = 0.4
_MOST_IN_FLOAT = 5
_GLARING_ERROR = 0.1
_LARGEST_SHARE_IN_FLOAT = 1 / 3
_STUBBORN = ("weights", "rounding", "mask")  # No calibration set mends these.
_HEAVY_PART = re.compile(r"/(Conv[123]D|convolution|depthwise|MatMul)[_\d]*$")
_FEEDS = "calibration_inputs"


def short(name: str) -> str:
    """TFLite names a fused op after all its parts, and the one with the weights tells most."""
    parts = name.split(";")
    heavy = [part for part in parts if _HEAVY_PART.search(part)]
    return (heavy[-1] if heavy else parts[0]) + ";…" * (len(parts) > 1)


def culprits(layers: Sequence[LayerBlame]) -> list[LayerBlame]:
    """The fewest layers that bear most of the blame."""
    found, total = [], 0.0
    for layer in layers:
        if total < _SHARE_TO_MEND and (layer.blame or 0) >= _LEAST_BLAME:
            found.append(layer)
            total += layer.blame or 0
    return found


def _to_spare(layers: Sequence[LayerBlame]) -> list[LayerBlame]:
    """A transformer repeats its faults in every block, and the worst hides the others' harm."""
    spared = [x for x in culprits(layers) if x.cause in _STUBBORN][:_MOST_IN_FLOAT]
    glaring = [x for x in layers if x.cause in _STUBBORN and x.own_error > _GLARING_ERROR]
    most = _LARGEST_SHARE_IN_FLOAT * sum(x.has_weights for x in layers)
    if spared and sum(x.has_weights for x in glaring) <= most:
        spared += glaring
    return [x for x in layers if x in spared or x.cause == "mask"]


def advise(layers: Sequence[LayerBlame], recipe: Recipe, calibration: int) -> Advice:
    blamed, stubborn = culprits(layers), _to_spare(layers)
    names = list(dict.fromkeys(node for layer in stubborn for node in layer.nodes))
    if recipe.kind == "dynamic":  # ONNX Runtime renames a Gemm before it reads the list.
        names += [f"{x.name}_MatMul" for x in layers if x.op == "Gemm" and x.name in names]
    steps = []
    if recipe.kind == "static" and any(x.cause not in _STUBBORN for x in blamed):
        steps.append(f"calibrate again on the {counted(calibration, 'input')} in calibration.csv")
    if stubborn:
        steps.append(f"keep {some_of([short(layer.name) for layer in stubborn], 3)} in float")
    if not steps:
        sentence = "No few layers bear the blame, so compress less: more bits, or less pruning."
        return Advice(sentence=sentence, keep_in_float=[])
    sentence = f"To mend it, {' and '.join(steps)}."
    left = sum(x.blame or 0 for x in layers if x.cause in _STUBBORN and x not in stubborn)
    if left > _MOST_BLAME_LEFT:
        sentence = (
            f"Compress less, with more bits or less pruning, since {left:.0%} of the blame is left "
            f"even if you {' and '.join(steps)}."
        )
    lines = (_for_onnx if recipe.format == "onnx" else _for_tflite)(recipe, names)
    return Advice(sentence=sentence, keep_in_float=names, code="\n".join(lines))


def _for_tflite(recipe: Recipe, in_float: list[str]) -> list[str]:
    lines = [
        "import tensorflow as tf",
        "",
        f"# converter: your TFLiteConverter. {_FEEDS}: the inputs in calibration.csv, each",
        "# preprocessed as for the float model, in a list with one batch of one for each input.",
        "converter.optimizations = [tf.lite.Optimize.DEFAULT]",
        f"converter.representative_dataset = lambda: iter({_FEEDS})",
    ]
    if recipe.kind != "static":
        lines.append("# The converter can only spare a layer if it quantizes activations too.")
    if recipe.activations == "int16":
        ops = "EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8"
        lines.append(f"converter.target_spec.supported_ops = [tf.lite.OpsSet.{ops}]")
    if not in_float:
        for edge, kind in (("input", recipe.input_type), ("output", recipe.output_type)):
            lines += [f"converter.inference_{edge}_type = tf.{kind}"] * (kind != "float32")
        return [*lines, "mended = converter.convert()"]
    return [
        *lines,
        "options = tf.lite.experimental.QuantizationDebugOptions(",
        f"    denylisted_nodes={in_float!r}",
        ")",
        "mended = tf.lite.experimental.QuantizationDebugger(",
        "    converter=converter,",
        "    debug_dataset=converter.representative_dataset,",
        "    debug_options=options,",
        ").get_nondebug_quantized_model()",
    ]


def _quant_type(dtype: str) -> str:
    return "Q" + dtype.replace("u", "U").replace("int", "Int")


def _for_onnx(recipe: Recipe, in_float: list[str]) -> list[str]:
    if recipe.kind == "weights":
        return [f"nodes_to_exclude = {in_float!r}  # Give this to your quantizer."]
    lines = ["from onnxruntime import quantization", ""]
    arguments = ["original_path", "mended_path"]
    if recipe.kind == "static":
        lines += [
            f"# {_FEEDS}: the inputs in calibration.csv, each as session.run takes it.",
            "class Reader(quantization.CalibrationDataReader):",
            f"    feeds = iter({_FEEDS})",
            "",
            "    def get_next(self):",
            "        return next(self.feeds, None)",
            "",
        ]
        layout = "QOperator" if recipe.has_integer_ops else "QDQ"
        arguments += [
            "Reader()",
            f"quant_format=quantization.QuantFormat.{layout}",
            f"activation_type=quantization.QuantType.{_quant_type(recipe.activations)}",
        ]
    arguments += [
        f"weight_type=quantization.QuantType.{_quant_type(recipe.weights)}",
        f"per_channel={recipe.per_channel}",
    ]
    arguments += [f"op_types_to_quantize={list(recipe.ops)!r}"] * bool(recipe.ops)
    arguments += [f"nodes_to_exclude={in_float!r}"] * bool(in_float)
    call = f"quantization.quantize_{recipe.kind}("
    return [*lines, call, *(f"    {argument}," for argument in arguments), ")"]
