"""Pictures: the features of DINOv2-small (Oquab et al. 2023, Apache 2.0), built as a graph from its weights."""

from functools import cache

import numpy as np

from tutee.arrays import Array
from tutee.errors import TuteeError
from tutee.model.features.columns import Columns
from tutee.model.graph import Graph
from tutee.samples.layout import Layout

REPOSITORY, REVISION = "facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056"
_PATCH, _WIDTH, _HEADS, _BLOCKS = 14, 384, 6, 12
_FEWEST_PATCHES, _MOST_PATCHES, _ENLARGEMENT = 6, 16, 1.5
IMAGENET_MEANS, IMAGENET_DEVIATIONS = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


@cache
def weights() -> dict[str, Array]:
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    try:
        return load_file(hf_hub_download(REPOSITORY, "model.safetensors", revision=REVISION))
    except Exception as error:  # The hub's client raises those of several libraries.
        raise TuteeError(
            f"pictures need the weights of {REPOSITORY}, which could not be had ({type(error).__name__}): "
            "go online once, or point HF_HUB_CACHE at a copy"
        ) from error


def features(graph: Graph, x: str, layout: Layout) -> list[Columns]:
    """The class token. Each picture is stretched to the full range first, so its units do not matter."""
    node, stored = graph.node, weights()
    grid = np.clip(np.round(_ENLARGEMENT * np.array(layout.shape[1:]) / _PATCH), _FEWEST_PATCHES, _MOST_PATCHES)
    rows, columns = grid.astype(int).tolist()
    x = node("Sub", x, node("ReduceMin", x, graph.integers(1, 2, 3)))
    x = node("Div", x, graph.apply("Add", node("ReduceMax", x, graph.integers(1, 2, 3)), 1e-12))
    size = graph.integers(rows * _PATCH, columns * _PATCH)
    x = node("Resize", x, "", "", size, axes=[2, 3], mode="linear", antialias=1)
    x = node("Sub", x, graph.tensor("front.means", IMAGENET_MEANS.reshape(3, 1, 1)))
    x = node("Div", x, graph.tensor("front.deviations", IMAGENET_DEVIATIONS.reshape(3, 1, 1)))

    def pair(name: str) -> tuple[str, str]:
        return graph.tensor(f"{name}.w", stored[f"{name}.weight"]), graph.tensor(f"{name}.b", stored[f"{name}.bias"])

    def linear(x: str, name: str, gain: Array | float = 1) -> str:
        product = node("MatMul", x, graph.tensor(f"{name}.w", stored[f"{name}.weight"].T * gain))
        return node("Add", product, graph.tensor(f"{name}.b", stored[f"{name}.bias"] * gain))

    def normal(x: str, name: str) -> str:
        return node("LayerNormalization", x, *pair(name), epsilon=1e-6)

    def heads(x: str, *order: int) -> str:
        return node("Transpose", node("Reshape", x, graph.integers(0, 0, _HEADS, -1)), perm=[0, *order])

    x = node("Conv", x, *pair("embeddings.patch_embeddings.projection"), strides=[_PATCH, _PATCH])
    x = node("Transpose", node("Reshape", x, graph.integers(0, 0, -1)), perm=[0, 2, 1])
    x = node("Pad", x, graph.integers(0, 1, 0, 0, 0, 0))
    x = node("Add", x, graph.tensor("front.positions", _positions(stored, rows, columns)))
    for block in (f"encoder.layer.{i}" for i in range(_BLOCKS)):
        seen, attention = normal(x, f"{block}.norm1"), f"{block}.attention.attention"
        query = heads(linear(seen, f"{attention}.query", (_WIDTH / _HEADS) ** -0.5), 2, 1, 3)
        shares = node("Softmax", node("MatMul", query, heads(linear(seen, f"{attention}.key"), 2, 3, 1)))
        mixed = node("MatMul", shares, heads(linear(seen, f"{attention}.value"), 2, 1, 3))
        mixed = node("Reshape", node("Transpose", mixed, perm=[0, 2, 1, 3]), graph.integers(0, 0, -1))
        x = node("Add", x, linear(mixed, f"{block}.attention.output.dense", stored[f"{block}.layer_scale1.lambda1"]))
        wide = linear(normal(x, f"{block}.norm2"), f"{block}.mlp.fc1")
        gate = graph.apply("Add", node("Erf", graph.apply("Div", wide, 2**0.5)), 1)
        gelu = graph.apply("Mul", node("Mul", wide, gate), 0.5)
        x = node("Add", x, linear(gelu, f"{block}.mlp.fc2", stored[f"{block}.layer_scale2.lambda1"]))
    return [Columns(normal(node("Gather", x, graph.scalar(0), axis=1), "layernorm"), _WIDTH)]


def _positions(stored: dict[str, Array], rows: int, columns: int) -> Array:
    """The class token, and then the patches' position embeddings, resampled from the grid that they were learned on."""
    embeddings = stored["embeddings.position_embeddings"][0]
    side = round((len(embeddings) - 1) ** 0.5)

    def sampling(count: int) -> Array:
        centres = (np.arange(count) + 0.5) * side / count - 0.5
        shares: Array = np.maximum(1 - np.abs(centres[:, None] - np.arange(side)), 0)
        return shares

    grid = np.einsum(
        "ai,ijw,bj->abw", sampling(rows), embeddings[1:].reshape(side, side, -1), sampling(columns), optimize=True
    )
    return np.vstack([embeddings[0] + stored["embeddings.cls_token"][0], grid.reshape(rows * columns, -1)])
