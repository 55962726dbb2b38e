import numpy as np
import pytest
import torch

from tutee import TuteeError
from tutee.model.metadata import Lineage
from tutee.samples.layout import Layout
from tutee.training import architectures, restore
from tutee.training.augmentation import GENTLE
from tutee.training.conversion import export

NAMES = [f"{family}-{size}" for family in ("bands", "tpn", "cpc", "convnet", "rnn") for size in "sml"]
SOUND = Layout(shape=(1, 2000), rate_hz=8000, name="sound")
SEVERAL = Layout.joined(
    [
        SOUND,
        Layout(shape=(1, 4, 20, 9), name="depth"),
        Layout(shape=(3,), name="heat"),
        Layout(shape=(2, 9, 9), name="map"),
    ]
)
CASES = [
    *((name, Layout(shape=shape)) for name in NAMES for shape in [(1, 1), (5,), (2, 7), (9, 100)]),
    *((name, SOUND) for name in ("bands-l", "bands-s", "tpn-s", "cpc-s", "tinyadnet-s")),
    *((f"{family}-{size}", SEVERAL) for family in ("bands", "adnet", "tinyadnet") for size in "sml"),
    *((name, Layout(shape=(3, 40, 32))) for name in ("googlenet", "resnet18", "mobilenetv3-large")),
    ("mobilenetv3-small", Layout(shape=(1, 32, 32))),
]


@pytest.mark.parametrize(("name", "layout"), CASES, ids=str)
def test_any_shape_trains_exports_and_comes_back(name, layout):
    torch.manual_seed(0)
    network = architectures.build(name, layout, ("a", "b", "c")).train()
    raw = (3 * torch.randn(4, *layout.shape) + 1).numpy()
    x = torch.from_numpy(network.prepare(raw))
    network.fit_scaling(x.numpy())
    network(GENTLE.for_samples(network.prepared, x, x.device)(x))[1].sum().backward()
    model = export(network, Lineage(made_by="train"))
    features, logits = network.infer(x)
    np.testing.assert_allclose(model.features(raw), features, atol=1e-4, rtol=1e-3)
    torch.testing.assert_close(restore(model).infer(x)[1], logits)
    assert set(model.metadata.trainable) <= set(model.weights()) & set(network.state_dict())


@pytest.mark.parametrize(("name", "millions"), [("resnet34", 21.3), ("resnet50", 23.5)])
def test_the_larger_resnets_have_their_published_sizes(name, millions):
    encoder = architectures.build(name, Layout(shape=(3, 32, 32)), ("a", "b")).encoder
    assert sum(parameter.numel() for parameter in encoder.parameters()) / 1e6 == pytest.approx(millions, abs=0.05)


def test_tpn_has_the_published_kernels_and_keeps_its_dropout():
    model = export(architectures.build("tpn-m", Layout(shape=(9, 100)), ("a", "b")), Lineage(made_by="train"))
    assert [w.shape for w in model.weights().values() if w.ndim == 3] == [(16, 9, 24), (32, 16, 16), (48, 32, 8)]
    assert [node.op_type for node in model.graph().graph.node].count("Dropout") == 3


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(TuteeError, match="tpn-m"):
        architectures.build("tpn-xl", Layout(shape=(1, 9)), ("a", "b"))
