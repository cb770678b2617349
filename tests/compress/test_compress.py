"""The command on small networks, through the real quantizers and runtimes."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from toys import column, write_rows

import faultfirst
from faultfirst.compress import workbench
from faultfirst.compress.float_model import FloatModel
from faultfirst.models.runtimes import load_model

RANDOM = np.random.default_rng(0)
TRUTH = np.arange(900) % 4
CENTRES = RANDOM.normal(size=(4, 64))
INPUTS = (0.3 * CENTRES[TRUTH] + RANDOM.normal(size=(900, 64))).astype(np.float32)
WIDEN = np.linalg.qr(RANDOM.normal(size=(128, 64)))[0]
WEIGHTS = {"first": WIDEN.T, "second": WIDEN, "head": 0.3 * CENTRES.T}
WEIGHTS = {name: np.ascontiguousarray(x, np.float32) for name, x in WEIGHTS.items()}
RUN = "compress --original float.onnx --inputs x.npy --max-drop 2% --out out"


def save_onnx(path):
    """Its nodes have no names."""
    nodes, last = [], "x"
    for name in WEIGHTS:
        nodes.append(helper.make_node("MatMul", [last, name], [last := f"{name}.out"]))
    graph = helper.make_graph(
        nodes,
        "network",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["n", 64])],
        [helper.make_tensor_value_info(last, onnx.TensorProto.FLOAT, ["n", 4])],
        [numpy_helper.from_array(values, name) for name, values in WEIGHTS.items()],
    )
    opsets = [helper.make_opsetid("", 13)]
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=opsets), path)


@pytest.fixture(autouse=True)
def files(cli, monkeypatch):
    monkeypatch.setattr("faultfirst.models.classifier._SECONDS_AT_LEAST", 0)
    save_onnx("float.onnx")
    np.save("x.npy", INPUTS)
    np.save("y.npy", TRUTH)


def compress(original="float.onnx", **changes):
    given = {"inputs": "x.npy", "labels": "y.npy", "max_drop": 0.02, "out": "out"} | changes
    return faultfirst.compress(original=original, **given)


def remade(result):
    exec(Path(result.script).read_text(), {})
    return Path("remade" + Path(result.model).suffix)


def test_a_model_is_written_only_once_it_passes_and_its_script_makes_it_again(cli):
    np.save("x.npy", INPUTS[:100])
    line = f"{RUN} --check --json"
    first = json.loads(cli(line, status=3).out)
    assert first["model"] is None
    assert not Path("out/model.onnx").exists()
    np.save("x.npy", INPUTS)
    first = json.loads(cli(line := f"{RUN} --json".replace("out out", "out all")).out)
    assert first["inputs"] + first["steering_inputs"] == len(INPUTS)
    while first["to_label"]:
        (sheet,) = first["sheets"]
        write_rows(sheet, ["id", "label"], [(x, TRUTH[int(x)]) for x in column(sheet, "id")])
        first = json.loads(cli(line).out)
    assert (first["verdict"], first["model"]) == ("pass", "all/model.onnx")
    assert first["labelled"] < len(INPUTS) / 10
    kept = {path.stem for path in Path("all/finalists").iterdir()}
    assert kept == {"search", *first["verdicts"]}

    script = Path("all/make_model.py").read_text()
    assert "faultfirst" not in script.replace(os.getcwd(), "")  # noqa: PTH109
    subprocess.run([sys.executable, "all/make_model.py"], check=True)
    assert Path("remade.onnx").read_bytes() == Path("all/model.onnx").read_bytes()
    compared = faultfirst.compare(
        original="float.onnx", compressed="remade.onnx", inputs="x.npy", max_drop=0.02
    )
    assert compared.as_json().keys() <= first.keys()


def test_a_generous_limit_takes_four_bits_and_keeps_the_signature():
    result = compress(max_drop="10%")
    eight_bits = sum(x.size for x in WEIGHTS.values())
    assert Path(result.model).stat().st_size < 0.75 * eight_bits
    before, after = (onnx.load(x).graph for x in ("float.onnx", result.model))
    assert (after.input, after.output) == (before.input, before.output)


@pytest.mark.parametrize("flag", ["integers_only", "int8_input"])
def test_a_model_for_integer_hardware_cannot_saturate(flag):
    result = compress(max_drop="10%", min_bits=8, **{flag: True})
    graph = onnx.load(result.model).graph
    assert (graph.input[0].type.tensor_type.elem_type == onnx.TensorProto.INT8) == (
        flag == "int8_input"
    )
    makers = {node.output[0]: node.op_type for node in graph.node}
    products = [node for node in graph.node if node.op_type == "MatMul"]
    assert {makers[name] for node in products for name in node.input} == {"DequantizeLinear"}
    emulate = load_model(result.model).without_vnni
    assert emulate is None or emulate().forward is None
    assert remade(result).read_bytes() == Path(result.model).read_bytes()


def test_the_verdict_sees_no_copy_of_an_input_that_steered():
    result = compress(inputs=np.tile(INPUTS[:200], (2, 1)), labels=None, time_budget=1)
    saved = faultfirst.io.folders.ResultFolder.opened(Path("out"))[1]
    rows = saved.pool.input_rows
    assert len(rows) == 400 - result.steering_inputs == 2 * len(set(rows % 200))


def test_added_inputs_judge_the_same_finalists_unless_none_could_have_passed():
    def on(count):
        return compress(inputs=INPUTS[:count], labels=TRUTH[:count])

    too_few, some, grown = on(100), on(270), on(900)
    assert (too_few.steering_inputs, some.steering_inputs) == (32, 45)
    assert (grown.steering_inputs, grown.inputs) == (45, 855)
    assert (grown.tried, list(grown.verdicts)) == (some.tried, list(some.verdicts))
    assert grown.verdict == "pass"
    assert not any("other finalists" in x for x in (*some.warnings, *grown.warnings))
    assert "another --out" in " ".join(grown.notes)
    assert "other finalists" in " ".join(compress(max_drop=0.03).warnings)


def test_a_killed_search_goes_on_and_a_refused_recipe_is_named(monkeypatch):
    build, calls = FloatModel.build, []

    def counting(self, recipe, ranges, out):
        calls.append(recipe)
        if len(calls) == 4:
            raise KeyboardInterrupt
        bad = recipe.kind == "half"
        build(
            self,
            workbench.replace(recipe, kind="static", weights="int3") if bad else recipe,
            ranges,
            out,
        )

    monkeypatch.setattr(FloatModel, "build", counting)
    with pytest.raises(KeyboardInterrupt):
        compress()
    result = compress()
    assert calls[4] == calls[3]
    assert list(result.refused) == ["float16"]
    assert any("float16 was skipped" in note for note in result.notes)
    count = len(calls)
    assert compress().recommended == result.recommended
    assert len(calls) == count


def test_what_cannot_be_compressed_or_would_be_lost_is_refused(cli):
    model = compress(max_drop="10%").model
    again = RUN.replace("out out", "out again")
    assert "already quantized" in cli(again.replace("float.onnx", model), status=2).err
    assert "cannot be compressed" in cli(again.replace("float.onnx", "y.npy"), status=2).err
    assert not Path("again/finalists").exists()
    save_onnx(model)
    assert "would be lost" in cli(RUN, status=2).err
    assert Path(model).read_bytes() == Path("float.onnx").read_bytes()


def save_tflite(network):
    import tensorflow as tf

    traced = tf.function(network, autograph=False).get_concrete_function(tf.TensorSpec((1, 64)))
    converter = tf.lite.TFLiteConverter.from_concrete_functions([traced], tf.Module())
    Path("float.tflite").write_bytes(converter.convert())
    return "float.tflite"


def test_a_class_token_is_quantized_with_the_inputs_that_it_joins():
    import tensorflow as tf

    def network(x):
        tokens = tf.concat([np.ones((1, 1, 32), "f4"), tf.reshape(x, (1, 2, 32))], 1)
        weights = np.vstack([np.full((32, 128), 0.01, "f4"), WEIGHTS["first"]])
        return tf.reshape(tokens, (1, 96)) @ weights @ WEIGHTS["second"] @ WEIGHTS["head"]

    result = compress(save_tflite(network), max_drop="10%", integers_only=True)
    assert (result.verdict, result.refused) == ("pass", {})


def test_large_values_overflow_half_weights_but_not_the_half_scales_of_blocks():
    def network(x):
        return (x @ (1e5 * WEIGHTS["first"])) @ (1e-5 * WEIGHTS["second"]) @ WEIGHTS["head"]

    result = compress(save_tflite(network), max_drop="10%")
    assert list(result.refused) == ["float16"]
    assert "overflows half precision" in result.refused["float16"]
    assert "int4-weights" in {each.name for each in result.tried}


@pytest.mark.slow
def test_a_keras_model_becomes_tflite_with_its_table_compressed():
    import keras

    table = RANDOM.normal(size=(600, 32)).astype(np.float32)
    ids = keras.Input((6,), dtype="int32")
    pooled = keras.layers.GlobalAveragePooling1D()(
        keras.layers.Embedding(600, 32, weights=[table])(ids)
    )
    keras.utils.set_random_seed(0)
    keras.Model(ids, keras.layers.Dense(3, activation="softmax")(pooled)).save("words.keras")
    inputs = RANDOM.integers(600, size=(400, 6))
    labels = load_model("words.keras").run(inputs).argmax(axis=1)
    result = compress("words.keras", inputs=inputs, labels=labels, max_drop="10%")
    assert result.model == "out/model.tflite"
    assert Path(result.model).stat().st_size < table.nbytes / 2.5
    assert np.array_equal(*(load_model(x).run(inputs) for x in (remade(result), result.model)))


@pytest.mark.parametrize("kind", ["neuralnetwork", "mlprogram"])
@pytest.mark.slow
def test_coreml(kind):
    import coremltools
    from coremltools.converters.mil import Builder

    target = coremltools.target.iOS18 if kind == "mlprogram" else None

    @Builder.program(input_specs=[Builder.TensorSpec((1, 64))], opset_version=target)
    def network(x):
        for values in WEIGHTS.values():
            x = Builder.linear(x=x, weight=np.ascontiguousarray(values.T))
        return x

    path = "float.mlpackage" if target else "float.mlmodel"
    how = {"convert_to": kind, "minimum_deployment_target": target, "skip_model_load": True}
    coremltools.convert(network, **how).save(path)
    result = compress(path, max_drop="10%")
    best = next(own for own in result.candidates if own.name == result.recommended)
    assert best.size < result.original["size"] / 2.2
    assert np.array_equal(*(load_model(x).run(INPUTS) for x in (remade(result), result.model)))


def test_labels_in_the_page_deliver_the_model():
    from faultfirst.io.folders import ResultFolder
    from faultfirst.labelling.jobs import job_for

    first = compress(labels=None)
    folder, saved = ResultFolder.opened(Path("out"))
    job, pool = (
        job_for(folder, saved, None, 1),
        saved.pool.with_labels(TRUTH[saved.pool.input_rows]),
    )
    job.write_results(pool, [], job.queue(pool))
    assert (
        Path("out/model.onnx").stat().st_size
        < Path(f"out/finalists/{first.recommended}.onnx").stat().st_size
    )
    job.write_results(saved.pool, [], job.queue(saved.pool))  # The labels are taken back.
    assert (
        Path("out/model.onnx").read_bytes()
        == Path(f"out/finalists/{first.recommended}.onnx").read_bytes()
    )


@pytest.mark.slow
def test_an_embedder_of_tokens_is_compressed_without_labels():
    import torch
    import transformers

    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 64, "max_position_embeddings": 8}
    config = transformers.BertConfig(
        vocab_size=200, num_hidden_layers=1, num_attention_heads=2, **sizes
    )
    transformers.BertModel(config).save_pretrained("bert")
    inputs = RANDOM.integers(1, 200, size=(300, 6))
    result = compress("bert", inputs=inputs, labels=None, task="embeddings", max_drop="15%")
    assert (result.verdict, result.to_label) == ("pass", [])
    best = next(own for own in result.candidates if own.name == result.recommended)
    assert best.figures["neighbours_kept"] > 0.85
    assert best.size < result.original["size"] / 2
    assert remade(result).read_bytes() == Path(result.model).read_bytes()
