"""Damage planted with the real quantizers in a small network, and the advice run as printed."""

from contextlib import chdir

import numpy as np
import onnx
import pytest
from ai_edge_litert.interpreter import Interpreter
from onnx import helper, numpy_helper
from onnxruntime import quantization

import faultfirst
from faultfirst.models.runtimes import load_model

RANDOM = np.random.default_rng(0)
INPUTS = RANDOM.normal(size=(600, 12)).astype(np.float32)
SHAPES = {"first": (12, 32), "second": (32, 32), "third": (32, 32), "head": (32, 4)}
WEIGHTS = {
    name: RANDOM.normal(size=x).astype(np.float32) / x[0] ** 0.5 for name, x in SHAPES.items()
}


def save_network(path, weights=WEIGHTS):
    nodes, last = [], "x"
    for name in weights:
        nodes.append(helper.make_node("MatMul", [last, f"{name}.w"], [last := f"{name}.out"], name))
        if name != "head":
            nodes.append(helper.make_node("Relu", [last], [last := f"{name}.relu"], f"{name}/Relu"))
    graph = helper.make_graph(
        nodes,
        "network",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["n", 12])],
        [helper.make_tensor_value_info(last, onnx.TensorProto.FLOAT, ["n", 4])],
        [numpy_helper.from_array(values, f"{name}.w") for name, values in weights.items()],
    )
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=opsets), path)
    return path


def quantized(original, calibration=INPUTS, **options):
    class Reader(quantization.CalibrationDataReader):
        feeds = iter([{"x": calibration}])

        def get_next(self):
            return next(self.feeds, None)

    quantization.quantize_static(original, out := original.with_stem("int8"), Reader(), **options)
    return out


def explain(original, compressed, inputs=INPUTS):
    return faultfirst.explain(original=original, compressed=compressed, inputs=inputs, cache=False)


def flips(*models):
    before, after = (load_model(model).run(INPUTS).argmax(axis=1) for model in models)
    return (before != after).sum()


def flips_after_advice(result, original):
    """Its script is run as it is, and makes the model that was measured."""
    with chdir(original.parent):
        exec(result.advice.code, {})
    assert result.mended.flips_after < result.mended.flips_before
    return flips(original, original.with_stem("remade"))


@pytest.fixture
def original(tmp_path):
    return save_network(tmp_path / "float.onnx")


@pytest.mark.parametrize("layout", list(quantization.QuantFormat))
@pytest.mark.parametrize(("limit", "cause"), [(0.3, "clipping"), (200, "wide range")])
def test_a_bad_range_is_blamed_on_its_layer_and_mended(original, layout, limit, cause):
    held = [{"rmin": np.float32(0), "rmax": np.float32(limit)}]
    overrides = {"TensorQuantOverrides": {"second.out": held, "second.relu": held}}
    result = explain(original, quantized(original, quant_format=layout, extra_options=overrides))
    first, *others = result.layers
    assert (first.name, first.cause) == ("second", cause)
    assert first.calibrated_range == pytest.approx((0, limit))
    after = next(layer for layer in others if layer.name == "third")
    assert after.inherited_error > 5 * after.own_error
    assert flips_after_advice(result, original) < result.flips / 4


def test_clipping_links_a_slice_to_its_layer(original):
    is_loud = np.arange(len(INPUTS)) % 5 == 0
    inputs = INPUTS * np.where(is_loud, 30, 1)[:, None].astype(np.float32)
    overrides = {"second.relu": [{"rmin": np.float32(0), "rmax": np.float32(3)}]}
    overrides["second.out"] = overrides["second.relu"]
    compressed = quantized(original, inputs, extra_options={"TensorQuantOverrides": overrides})
    result = explain(original, compressed, inputs)
    found = result.slices[0]
    assert is_loud[np.array(found.ids, int)].mean() > 0.9
    assert found.layer == "second"
    assert found.clipped[0] > 3 * found.clipped[1]
    assert is_loud[np.array(result.layers[0].most_clipped, int)].all()


@pytest.mark.parametrize("is_static", [True, False])
def test_a_layer_with_an_outlying_weight_is_blamed_and_mended(tmp_path, is_static):
    weights = {name: values.copy() for name, values in WEIGHTS.items()}
    weights["second"][:, 0], weights["third"][0, 0] = (
        0,
        80,
    )  # A dead unit's, so it only costs steps.
    original = save_network(tmp_path / "float.onnx", weights)
    if is_static:
        compressed = quantized(original)
    else:
        quantization.quantize_dynamic(original, compressed := tmp_path / "int8.onnx")
    result = explain(original, compressed)
    assert (result.layers[0].name, result.layers[0].cause) == ("third", "weights")
    assert flips_after_advice(result, original) < result.flips / 4


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("minus_infinity", [-np.inf, np.finfo(np.float32).min])
def test_a_quantized_attention_mask_is_named_and_mended(tmp_path, minus_infinity):
    sharp = WEIGHTS | {"second": 4 * WEIGHTS["second"], "third": 20 * WEIGHTS["third"]}
    model = onnx.load(original := save_network(tmp_path / "float.onnx", sharp))
    mask = np.where(np.arange(32) < 4, minus_infinity, 0).astype(np.float32)
    model.graph.initializer.append(numpy_helper.from_array(mask, "mask"))
    for place, name in ((5, "third"), (3, "second")):
        del model.graph.node[place]
        for node in (
            helper.make_node("Softmax", [f"{name}.masked"], [f"{name}.relu"], f"{name}/Softmax"),
            helper.make_node("Add", [f"{name}.out", "mask"], [f"{name}.masked"], f"{name}/Add"),
        ):
            model.graph.node.insert(place, node)
    onnx.save(model, original)
    result = explain(original, quantized(original))
    assert "attention mask was quantized" in result.summary[1]
    assert flips_after_advice(result, original) < result.flips / 2


def test_four_bit_weights_that_are_too_few_get_more_bits(tmp_path):
    square = {f"layer{n}": np.linalg.qr(RANDOM.normal(size=(32, 32)))[0] for n in range(12)}
    weights = {name: (2**0.5 * values).astype(np.float32) for name, values in square.items()}
    weights = {"first": WEIGHTS["first"], **weights, "head": WEIGHTS["head"]}
    original = save_network(tmp_path / "float.onnx", weights)
    onnx.save(onnx.version_converter.convert_version(onnx.load(original), 21), original)
    result = explain(original, quantized(original, weight_type=quantization.QuantType.QInt4))
    assert "store the weights as int8" in result.advice.sentence
    assert "nothing stands out" not in result.summary[0]
    assert flips_after_advice(result, original) < result.flips / 3


def with_an_outlying_unit(layer, after, weights=WEIGHTS):
    """The same function."""
    scales = np.where(np.arange(32) == 0, 300, 1).astype(np.float32)
    return weights | {layer: weights[layer] * scales, after: weights[after] / scales[:, None]}


def test_an_outlying_unit_in_unnamed_nodes_is_spared_and_symmetry_is_kept(tmp_path):
    original = save_network(tmp_path / "float.onnx", with_an_outlying_unit("second", "third"))
    model = onnx.load(original)
    for node in model.graph.node:
        node.ClearField("name")
    onnx.save(model, original)
    options = {"per_channel": True, "extra_options": {"ActivationSymmetric": True}}
    result = explain(original, quantized(original, INPUTS[:200], **options))
    assert result.layers[0].cause != "clipping"
    assert "second.out" in result.advice.keep_in_float
    assert flips_after_advice(result, original) < result.flips / 4
    stored = onnx.load(original.with_stem("remade")).graph.initializer
    assert not any(numpy_helper.to_array(x).any() for x in stored if "zero_point" in x.name)


def test_a_second_round_keeps_what_was_spared(tmp_path):
    original = save_network(tmp_path / "float.onnx", with_an_outlying_unit("third", "head"))
    spared = ["first", "first/Relu"]
    result = explain(original, quantized(original, per_channel=True, nodes_to_exclude=spared))
    assert result.layers[0].name != "first"
    assert {"first", "third"} <= set(result.advice.keep_in_float)
    assert flips_after_advice(result, original) < result.flips / 4


def test_the_mended_model_is_written_and_goes_with_its_cause(original, tmp_path):
    given = {"original": original, "inputs": INPUTS, "out": tmp_path / "out"}
    result = faultfirst.explain(compressed=quantized(original, 0.1 * INPUTS), **given)
    assert flips(original, mended := tmp_path / "out/mended.onnx") < result.flips / 4
    assert result.mended.size_after == mended.stat().st_size
    assert result.mended.inputs + len(result.calibration) <= len(INPUTS)
    assert faultfirst.explain(compressed=quantized(original), **given).mended is None
    assert not mended.exists()


def test_a_renamed_graph_is_reported_by_the_originals_names(original):
    changed = WEIGHTS | {"second": np.round(WEIGHTS["second"] * 3) / 3}
    renamed = dict(zip(["a", "b", "c", "head"], changed.values(), strict=True))
    first, *others = explain(original, save_network(original.with_stem("other"), renamed)).layers
    before = np.maximum(INPUTS @ WEIGHTS["first"], 0)
    clean, rounded = (np.maximum(before @ each["second"], 0) for each in (WEIGHTS, changed))
    assert (first.name, first.blame) == ("second", pytest.approx(1, abs=1e-3))
    error = np.linalg.norm(rounded - clean) / np.linalg.norm(clean)
    assert first.own_error == pytest.approx(error, rel=0.05)
    assert max(layer.own_error for layer in others) < 1e-5


def test_a_healthy_pair(original):
    result = explain(original, quantized(original))
    assert result.is_healthy
    assert result.advice.code is None
    assert sorted(layer.name for layer in result.layers) == sorted(WEIGHTS)


@pytest.mark.parametrize(
    ("fault", "form"),
    [("clipping", "int16"), ("clipping", "int8 input"), ("weights", "int8 input")],
)
def test_tflite(tmp_path, fault, form):
    import tensorflow as tf

    weights = {name: values.copy() for name, values in WEIGHTS.items()}
    if fault == "weights":
        weights["second"][:, 0], weights["third"][0] = 0, 80

    @tf.function(autograph=False)
    def network(x):
        for name, values in weights.items():
            with tf.name_scope(name):
                x = (
                    x @ values
                    if name == "head"
                    else tf.nn.relu(x @ values + 0.1 * (values[1] != 0))
                )
        return x

    traced = network.get_concrete_function(tf.TensorSpec((1, 12)))
    original, compressed = tmp_path / "float.tflite", tmp_path / "int8.tflite"

    def converter():
        return tf.lite.TFLiteConverter.from_concrete_functions([traced], tf.Module())

    original.write_bytes(converter().convert())
    quantizer, scale = converter(), 0.1 if fault == "clipping" else 1
    quantizer.optimizations = [tf.lite.Optimize.DEFAULT]
    quantizer.representative_dataset = lambda: ([scale * row[None]] for row in INPUTS[:100])
    if form == "int16":
        ops = tf.lite.OpsSet.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8
        quantizer.target_spec.supported_ops = [ops]
    else:
        quantizer.inference_input_type = quantizer.inference_output_type = tf.int8
    compressed.write_bytes(quantizer.convert())
    result = explain(original, compressed)
    assert result.layers[0].name.startswith("first/" if fault == "clipping" else "third/")
    assert result.layers[0].cause == fault
    assert flips_after_advice(result, original) < result.flips / 4

    def types(model):
        opened = Interpreter(model_content=model.read_bytes())
        edges = opened.get_input_details() + opened.get_output_details()
        return [x["dtype"] for x in edges], np.int16 in [
            x["dtype"] for x in opened.get_tensor_details()
        ]

    assert types(original.with_stem("remade")) == types(compressed)


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("layer", ["first", "third"])
def test_the_op_in_which_nan_first_appears_is_named(original, layer, value):
    spoilt = WEIGHTS[layer].copy()
    spoilt[:, 3] = value
    result = explain(original, save_network(original.with_stem("nan"), WEIGHTS | {layer: spoilt}))
    assert not result.is_healthy
    assert result.summary[1].startswith(
        f"NaN or infinity first appears in the result of the compressed model's MatMul '{layer}'."
    )
