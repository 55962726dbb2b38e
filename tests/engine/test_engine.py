import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from tutee.engine.engine import Engine
from tutee.engine.step import DROPPED, NOT_FINITE, Slot
from tutee.model.metadata import Lineage
from tutee.samples.layout import Layout
from tutee.training import architectures
from tutee.training.conversion import export
from tutee.training.network import Encoder, Network

ACTIVATIONS = [
    nn.ReLU,
    nn.LeakyReLU,
    nn.ReLU6,
    nn.Mish,
    nn.Sigmoid,
    nn.Tanh,
    nn.ELU,
    nn.SiLU,
    nn.Hardswish,
    nn.Hardsigmoid,
]
LIKELIHOOD = np.array([0.2, 0, 1.5])


class Branches(nn.Module):
    def __init__(self, join, *branches):
        super().__init__()
        self.join, self.branches = join, nn.ModuleList(branches)

    def forward(self, x):
        return self.join([branch(x) for branch in self.branches])


class Stack(Encoder):
    def __init__(self, layers, n_features):
        super().__init__()
        self.layers, self.n_features = nn.Sequential(*layers), n_features

    def forward(self, x):
        return self.layers(x)


def random_network(rng):
    rank = rng.integers(1, 3)
    conv, norm, biggest, average = (
        getattr(nn, f"{name}{rank}d") for name in ("Conv", "BatchNorm", "MaxPool", "AvgPool")
    )
    shape = (int(rng.integers(1, 7)), *rng.integers(3, 14, rank).tolist())
    x, layers = torch.zeros(1, *shape), []

    def activation():
        return ACTIVATIONS[rng.integers(len(ACTIVATIONS))]()

    def choices(c, k):
        groups = int(rng.choice([g for g in (1, 1, 2, 3, c) if c % g == 0]))
        stride, pad, outputs = (
            int(rng.integers(1, 3)),
            int(rng.integers(k // 2 + 1)),
            groups * int(rng.integers(1, 2 + 36 // groups)),
        )
        convolution = conv(c, outputs, k, stride, pad, groups=groups, bias=bool(rng.integers(2)))
        batch_norm = norm(c)
        batch_norm.running_mean.normal_()
        return [
            convolution,
            nn.Sequential(convolution, activation()),
            conv(c, 5, 2, padding=2, dilation=2),
            activation(),
            nn.PReLU(c),
            batch_norm,
            biggest(k, stride, pad, ceil_mode=stride == 1),
            average(k, stride, pad, count_include_pad=bool(rng.integers(2))),
            Branches(
                lambda parts: parts[0] + parts[1], nn.Identity(), nn.Sequential(conv(c, c, 3, padding=1), activation())
            ),
            Branches(lambda parts: torch.cat(parts, 1), conv(c, 3, 1), nn.Identity(), conv(c, 17, 3, padding=1)),
        ]

    for _ in range(rng.integers(2, 7)):
        layers.append(
            (options := choices(x.shape[1], int(rng.integers(1, min(4, *x.shape[2:]) + 1))))[rng.integers(len(options))]
        )
        x = layers[-1].eval()(x)
    layers += [getattr(nn, f"AdaptiveAvgPool{rank}d")(1)] * rng.integers(2) + [nn.Flatten()]
    layers += [nn.Linear(nn.Sequential(*layers)(torch.zeros(1, *shape)).shape[1], 19), activation()]
    return Network("random", Stack(layers, 19), Layout(shape=shape), ("a", "b", "c")).eval()


def prepared(network, x):
    return torch.from_numpy(network.prepare(x[None].numpy()))


def loss(network, x):
    return -(network(prepared(network, x))[1][0].softmax(0) @ torch.tensor(LIKELIHOOD).float()).log()


def started(network):
    return Engine(export(network, Lineage(made_by="train")), 0)


def without_dropout(network):
    for layer in network.modules():
        if isinstance(layer, nn.Dropout):
            layer.p = 0.0
    return network.eval()


def check_gradients(network):
    engine, xs = started(network), 2 * torch.randn(2, *network.layout.shape)
    for x in xs:
        engine.step(engine.encode(x.numpy()), LIKELIHOOD, Slot.WEIGHTS, 0.5, 0, 0)
        np.testing.assert_allclose(engine.logits, network.infer(prepared(network, x))[1][0], atol=1e-4, rtol=1e-4)
        (0.5 * loss(network, x)).backward()
    for name, gradient in engine.read(Slot.GRADIENTS).items():
        np.testing.assert_allclose(gradient, network.get_parameter(name).grad, atol=1e-5, rtol=2e-3, err_msg=name)
    return engine


@settings(max_examples=120)
@given(st.integers(0, 10**6))
def test_gradients_match_pytorchs_on_random_graphs(seed):
    torch.manual_seed(seed)
    network = random_network(np.random.default_rng(seed))
    frozen = {id(p) for m in network.modules() if "BatchNorm" in type(m).__name__ for p in m.parameters()}
    assert set(check_gradients(network).learning) == {n for n, p in network.named_parameters() if id(p) not in frozen}


@pytest.mark.parametrize(
    ("name", "shape", "learning"),
    [
        ("squeezenet-mini", (3, 28, 28), 28),
        ("squeezenet-mini", (1, 5, 9), 28),
        ("tpn-m", (6, 100), 8),
        ("tpn-s", (22,), 8),
        ("convnet-s", (8, 52), 11),
        ("rnn-s", (3, 9), 2),
        ("cpc-s", (3, 9), 2),
        ("bands-l", (6, 100), 2),
    ],
)
def test_every_architecture_learns_after_its_last_frozen_layer(name, shape, learning):
    torch.manual_seed(0)
    network = without_dropout(architectures.build(name, Layout(shape=shape), ("a", "b", "c")))
    assert len(check_gradients(network).learning) == learning


def test_steps_match_adam_and_groups_stay_apart():
    torch.manual_seed(0)
    layers = [nn.Conv1d(4, 6, 3, groups=2, bias=False), nn.Tanh(), nn.Flatten()]
    network = Network("small", Stack(layers, 18), Layout(shape=(4, 5)), ("a", "b", "c"))
    engine, adam = started(network), torch.optim.Adam(network.parameters(), 0.01)
    average = network.head.bias.detach().clone()
    for x in torch.randn(30, 4, 5):
        engine.step(x.numpy().ravel(), LIKELIHOOD, -1, 1, 0.01, 0.1)
        adam.zero_grad()
        loss(network, x).backward()
        adam.step()
        average += 0.1 * (network.head.bias.detach() - average)
    for name, weights in engine.read(Slot.WEIGHTS).items():
        np.testing.assert_allclose(weights, network.get_parameter(name).detach(), atol=1e-3)
    np.testing.assert_allclose(engine.read(Slot.AVERAGE)["head.bias"], average, atol=1e-3)


def test_dropout_drops_its_share_in_training_and_nothing_in_answers():
    network = Network("small", Stack([nn.Flatten(), nn.Dropout(0.25)], 4000), Layout(shape=(4000,)), ("a", "b", "c"))
    engine, x = started(network), np.ones(4000, "f4")
    engine.step(x, LIKELIHOOD, Slot.WEIGHTS, 1, 0, 0)
    np.testing.assert_allclose(engine.logits, network.infer(torch.ones(1, 4000))[1][0], atol=1e-4)
    gradients = engine.read(Slot.GRADIENTS)
    mask = gradients["head.weight"][1] / gradients["head.bias"][1]
    assert (np.mean(mask == 0), mask.max()) == pytest.approx((0.25, 4 / 3), abs=0.025)


def test_nothing_that_is_not_finite_reaches_the_weights():
    engine = started(architectures.build("tpn-s", Layout(shape=(2, 9)), ("a", "b", "c")))
    before, x = engine.read(Slot.WEIGHTS), np.ones(18, "f4")
    assert engine.step(x * np.nan, LIKELIHOOD, -1, 1, 0.01, 0) == NOT_FINITE
    assert engine.step(x, LIKELIHOOD, -1, 1e30, 0.01, 0) == engine.step(x, 0 * LIKELIHOOD, -1, 1, 0.01, 0) == DROPPED
    np.testing.assert_equal(engine.read(Slot.WEIGHTS), before)
    assert (engine.step(x, LIKELIHOOD, -1, 1, 0.01, 0), engine.updates) == (0, 1)
