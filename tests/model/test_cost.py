import numpy as np

from tutee.model.cost import measure, peak_activation_bytes
from tutee.model.graph import Graph


def test_a_tensor_lives_until_its_last_use():
    graph = Graph((4,))
    wide = graph.node("MatMul", "x", graph.node("Neg", graph.tensor("w", np.ones((4, 10)))))
    narrow = graph.node("MatMul", graph.node("Relu", wide), graph.tensor("v", np.ones((10, 4))))
    graph.node("Add", narrow, "x", name="out")
    # At the Relu: its input, its output, and x, which the Add still needs. The negated weight is no activation.
    assert peak_activation_bytes(graph.build({"out": (4,)}), np.ones((1, 4), "f4")) == 4 * (10 + 10 + 4)


def test_weights_are_counted_by_hand(model):
    # tpn-s on 3×32: kernels of 8, 5 and 3, a head for four classes, and an offset and a gain for each channel.
    weights = (3 * 8 + 1) * 12 + (12 * 5 + 1) * 24 + (24 * 3 + 1) * 36 + (36 + 1) * 4 + 2 * 3
    cost = measure(model)
    assert cost.weight_bytes == 4 * weights
    assert cost.memory_bytes == cost.weight_bytes + cost.activation_bytes
    assert cost.latency_seconds > 0
