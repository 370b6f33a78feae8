"""Embeds texts with ONNX Runtime on one thread, with the weights of the default model.

Usage: onnx_runtime.py MODEL-FOLDER int8|float32. It reads one JSON string a line, and answers with
the milliseconds that it took and the vector. The graph is made of the fused operators that ONNX
Runtime's own optimiser gives a BERT.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.quantization import quantize_dynamic
from tokenizers import Tokenizer

LAYERS, HEADS, WIDTH, FIRST_POSITION = 6, 12, 384, 2


def read_weights(file):
    data = file.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    weights = {}
    for name, tensor in json.loads(data[8:start]).items():
        if tensor.get("dtype") == "BF16":
            first, last = tensor["data_offsets"]
            halves = numpy.frombuffer(data[start + first : start + last], "<u2")
            weights[name] = (
                (halves.astype("<u4") << 16).view("<f4").reshape(tensor["shape"])
            )
    return weights


def make_model(weights):
    nodes, constants = [], []

    def node(operator, *inputs, domain="", **attributes):
        names = []
        for value in inputs:
            if not isinstance(value, str):
                constants.append(
                    numpy_helper.from_array(value, f"constant{len(constants)}")
                )
                value = constants[-1].name
            names.append(value)
        output = f"value{len(nodes)}"
        nodes.append(
            helper.make_node(
                operator, names, [output], output, domain=domain, **attributes
            )
        )
        return output

    def fused(operator, *inputs, **attributes):
        return node(operator, *inputs, domain="com.microsoft", **attributes)

    def add_and_norm(name, state, skip, *bias):
        norm = [weights[f"{name}.LayerNorm.{part}"] for part in ["weight", "bias"]]
        return fused("SkipLayerNormalization", state, skip, *norm, *bias, epsilon=1e-12)

    def project(name, state, skip):
        product = node("MatMul", state, weights[f"{name}.dense.weight"].T)
        return add_and_norm(name, product, skip, weights[f"{name}.dense.bias"])

    words, places, segments = (
        weights[f"embeddings.{kind}_embeddings.weight"]
        for kind in ["word", "position", "token_type"]
    )
    state = add_and_norm(
        "embeddings",
        node("Gather", words, "tokens"),
        node("Gather", places + segments[0], "places"),
    )
    for layer in (f"encoder.layer.{number}" for number in range(LAYERS)):
        parts = [f"{layer}.attention.self.{part}" for part in ["query", "key", "value"]]
        matrix = numpy.concatenate([weights[f"{part}.weight"] for part in parts]).T
        bias = numpy.concatenate([weights[f"{part}.bias"] for part in parts])
        attended = fused("Attention", state, matrix, bias, num_heads=HEADS)
        state = project(f"{layer}.attention.output", attended, state)
        wide = node("MatMul", state, weights[f"{layer}.intermediate.dense.weight"].T)
        wide = fused("BiasGelu", wide, weights[f"{layer}.intermediate.dense.bias"])
        state = project(f"{layer}.output", wide, state)

    inputs = [
        helper.make_tensor_value_info(name, TensorProto.INT64, [1, "length"])
        for name in ["tokens", "places"]
    ]
    output = helper.make_tensor_value_info(
        state, TensorProto.FLOAT, [1, "length", WIDTH]
    )
    graph = helper.make_graph(nodes, "encoder", inputs, [output], constants)
    operators = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=operators, ir_version=9)


def open_session(model, precision):
    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        if precision == "int8":
            quantize_dynamic(
                model,
                file.name,
                op_types_to_quantize=["MatMul", "Attention"],
                per_channel=True,
                reduce_range=True,
                extra_options={"DefaultTensorType": TensorProto.FLOAT},
            )
        else:
            onnx.save(model, file.name)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        return onnxruntime.InferenceSession(file.name, options)


def main(folder, precision):
    session = open_session(
        make_model(read_weights(folder / "model.safetensors")), precision
    )
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(512)
    for line in sys.stdin:
        text, began = json.loads(line), time.perf_counter()
        tokens = numpy.array([tokenizer.encode(text).ids])
        places = FIRST_POSITION + numpy.arange(tokens.size)[None]
        vector = session.run(None, {"tokens": tokens, "places": places})[0][0, 0]
        vector /= numpy.linalg.norm(vector)
        print(
            json.dumps([1000 * (time.perf_counter() - began), vector.tolist()]),
            flush=True,
        )


main(Path(sys.argv[1]), sys.argv[2])
