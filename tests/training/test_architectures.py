import numpy as np
import pytest
import torch

from tutee import TuteeError
from tutee.model.metadata import Lineage
from tutee.samples.layout import Layout
from tutee.training import architectures, restore
from tutee.training.conversion import export

NAMES = [f"{family}-{size}" for family in ("bands", "tpn", "cpc", "convnet", "rnn") for size in "sml"]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("shape", [(1, 1), (5,), (2, 7), (9, 100)])
def test_any_shape_trains_exports_and_comes_back(name, shape):
    torch.manual_seed(0)
    network = architectures.build(name, Layout(shape=shape), ("a", "b", "c"))
    x = 3 * torch.randn(4, *shape) + 1
    network.fit_scaling(x.numpy())
    network(x)[1].sum().backward()
    model = export(network, Lineage(made_by="train"))
    features, logits = network.infer(x)
    np.testing.assert_allclose(model.features(x.numpy()), features, atol=1e-4)
    torch.testing.assert_close(restore(model).infer(x)[1], logits)
    assert set(model.metadata.trainable) <= set(model.weights()) & set(network.state_dict())


def test_tpn_has_the_published_kernels_and_keeps_its_dropout():
    model = export(architectures.build("tpn-m", Layout(shape=(9, 100)), ("a", "b")), Lineage(made_by="train"))
    assert [w.shape for w in model.weights().values() if w.ndim == 3] == [(16, 9, 24), (32, 16, 16), (48, 32, 8)]
    assert [node.op_type for node in model.graph().graph.node].count("Dropout") == 3


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(TuteeError, match="tpn-m"):
        architectures.build("tpn-xl", Layout(shape=(1, 9)), ("a", "b"))
