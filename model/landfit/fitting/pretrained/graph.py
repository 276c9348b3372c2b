"""DINOv2-small (Oquab et al., 2023) as an ONNX graph with 8-bit matrix products, built from its weights."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

from landfit.records import Floats

LAYERS = (3, 6, 9, 12)  # Those whose outputs are the features.
HEADS = 6
SIDE = 37  # Of the grid for which position embeddings were learned.
LARGEST = 63  # Weights keep 7 bits, since processors without VNNI add two products in 16 bits.
MEAN, DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32) * 255
RUNTIME = "com.microsoft"  # The domain of ONNX Runtime's own operators.


def build_graph(weights_file: Path) -> bytes:
    """From `patches`, (1, cells, 14 * 14 * 3) RGB levels, to `features`.

    `rows` and `columns` are the matrices that resample the position embeddings to the patches' grid.
    The features are (1, 1 + cells, 384 for each of LAYERS), each layer normalised.
    Their first row is the class token.
    """
    weights = load_file(weights_file)
    nodes: list[NodeProto] = []
    constants: list[TensorProto] = []

    def node(kind: str, *inputs: str | NDArray[np.generic], **attributes: object) -> str:
        names = [each if isinstance(each, str) else constant(each) for each in inputs]
        nodes.append(helper.make_node(kind, names, [name := f"n{len(nodes)}"], **attributes))  # type: ignore[arg-type]
        return name

    def constant(array: NDArray[np.generic]) -> str:
        constants.append(numpy_helper.from_array(np.ascontiguousarray(array), name := f"c{len(constants)}"))
        return name

    def linear(x: str, name: str, gain: Floats | float = 1.0) -> str:
        matrix, bias = weights[f"{name}.weight"].T * gain, weights[f"{name}.bias"] * gain
        steps = abs(matrix).max(axis=0) / LARGEST + 1e-12
        rounded = np.rint(matrix / steps).astype(np.int8)
        return node("DynamicQuantizeMatMul", x, rounded, steps, "", bias, domain=RUNTIME)

    def normalised(x: str, name: str) -> str:
        return node("LayerNormalization", x, weights[f"{name}.weight"], weights[f"{name}.bias"], epsilon=1e-6)

    filters = weights["embeddings.patch_embeddings.projection.weight"].transpose(2, 3, 1, 0)
    width, filters = filters.shape[-1], filters / DEVIATION[:, None]
    bias = weights["embeddings.patch_embeddings.projection.bias"] - (MEAN @ filters).sum(axis=(0, 1))
    first, table = np.split(weights["embeddings.position_embeddings"], [1], axis=1)
    table = (table + bias).reshape(SIDE, SIDE * width)
    places = node("Reshape", node("MatMul", "rows", table), np.array([-1, SIDE, width]))
    places = node("Reshape", node("MatMul", "columns", places), np.array([1, -1, width]))
    x = node("Add", node("MatMul", "patches", filters.reshape(-1, width)), places)
    x, outputs = node("Concat", weights["embeddings.cls_token"] + first, x, axis=1), []
    for index in range(max(LAYERS)):
        layer = f"encoder.layer.{index}"
        y = normalised(x, f"{layer}.norm1")
        parts = (linear(y, f"{layer}.attention.attention.{part}") for part in ("query", "key", "value"))
        y = node("MultiHeadAttention", *parts, num_heads=HEADS, domain=RUNTIME)
        y = linear(y, f"{layer}.attention.output.dense", weights[f"{layer}.layer_scale1.lambda1"])
        x = node("Add", x, y)
        y = node("Gelu", linear(normalised(x, f"{layer}.norm2"), f"{layer}.mlp.fc1"), domain=RUNTIME)
        x = node("Add", x, linear(y, f"{layer}.mlp.fc2", weights[f"{layer}.layer_scale2.lambda1"]))
        if index + 1 in LAYERS:
            outputs.append(node("LayerNormalization", x, np.ones(width, np.float32), epsilon=1e-6))
    nodes.append(helper.make_node("Concat", outputs, ["features"], axis=2))
    inputs = [
        helper.make_tensor_value_info("patches", TensorProto.FLOAT, [1, "cells", filters[..., 0].size]),
        *(
            helper.make_tensor_value_info(name, TensorProto.FLOAT, [name, SIDE])
            for name in ("rows", "columns")
        ),
    ]
    output = helper.make_tensor_value_info("features", TensorProto.FLOAT, None)
    versions = [helper.make_opsetid("", 18), helper.make_opsetid(RUNTIME, 1)]
    graph = helper.make_graph(nodes, "dinov2", inputs, [output], constants)
    return bytes(helper.make_model(graph, opset_imports=versions, ir_version=8).SerializeToString())
