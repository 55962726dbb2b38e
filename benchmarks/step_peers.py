"""The same network and Adam step in each framework. Each gives `step(x, y)`, which waits for its result."""

import os

import numpy as np
import torch

from tutee.model import squeezenet
from tutee.training import restore


def _torch_parts(model, **options):
    torch.set_num_threads(1)
    network = restore(model).train()
    optimiser = torch.optim.Adam(network.parameters(), 1e-3, **options)

    def step(x, y):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(network(x)[1], y).backward()
        optimiser.step()

    return step


def _on_tensors(step):
    return lambda x, y: step(torch.from_numpy(x)[None], torch.tensor([y]))


def eager(model):
    return _on_tensors(_torch_parts(model, fused=True))


def compiled(model):
    return _on_tensors(torch.compile(_torch_parts(model)))


def jitted(model):
    """Channels last, buffers donated, all weights in one array, and no dropout: the fastest that we found."""
    import jax
    import jax.numpy as jnp
    from jax.flatten_util import ravel_pytree

    weights = model.weights()
    layers = [name.removesuffix(".weight") for name in model.metadata.trainable if name.endswith(".weight")]
    flat, unravel = ravel_pytree([(weights[f"{name}.weight"].T, weights[f"{name}.bias"]) for name in layers])

    def convolve(x, layer, stride=1, padding="VALID"):
        order = ("NHWC", "HWIO", "NHWC") if x.ndim == 4 else ("NWC", "WIO", "NWC")
        strides = [stride] * (x.ndim - 2)
        return jax.lax.conv_general_dilated(x, layer[0], strides, padding, dimension_numbers=order) + layer[1]

    def pictures(x, layers):
        x = jax.nn.mish(convolve(x, layers[0], 2))
        for i in range(len(squeezenet.FIRES)):
            squeeze, narrow, wide = layers[1 + 3 * i : 4 + 3 * i]
            if i in squeezenet.POOLED_BEFORE:
                x = jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, (1, 3, 3, 1), (1, 2, 2, 1), "VALID")
            x = jax.nn.mish(convolve(x, squeeze))
            x = jax.nn.mish(jnp.concatenate([convolve(x, narrow), convolve(x, wide, padding="SAME")], -1))
        return x.mean((1, 2))

    def signals(x, layers):
        for layer in layers:
            x = jax.nn.relu(convolve(x, layer))
        return x.max(1)

    def loss(flat, x, y):
        *body, head = unravel(flat)
        features = (pictures if x.ndim == 3 else signals)(x.T[None], body)
        return -jax.nn.log_softmax(features @ head[0] + head[1])[0, y]

    def update(state, x, y):
        flat, first, second, count = state
        gradient, count = jax.grad(loss)(flat, x, y), count + 1
        first, second = 0.9 * first + 0.1 * gradient, 0.999 * second + 0.001 * gradient**2
        size = 1e-3 * jnp.sqrt(1 - 0.999**count) / (1 - 0.9**count)
        return flat - size * first / (jnp.sqrt(second) + 1e-7), first, second, count

    jax.config.update("jax_cpu_enable_async_dispatch", False)
    update = jax.jit(update, donate_argnums=0)
    state = flat, jnp.zeros_like(flat), jnp.zeros_like(flat), jnp.zeros(())

    def step(x, y):
        nonlocal state
        state = update(state, x, y)
        state[0].block_until_ready()

    return step


def keras_xla(model):
    os.environ["KERAS_BACKEND"] = "jax"
    import keras
    from keras import layers

    shape = model.layout.shape
    x = start = keras.Input(shape[::-1])
    if len(shape) == 3:
        x = layers.Conv2D(squeezenet.STEM, 3, 2, activation="mish")(x)
        for i, (squeeze, expand) in enumerate(squeezenet.FIRES):
            x = layers.MaxPool2D(3, 2)(x) if i in squeezenet.POOLED_BEFORE else x
            x = layers.Conv2D(squeeze, 1, activation="mish")(x)
            x = layers.concatenate([layers.Conv2D(expand, k, padding="same", activation="mish")(x) for k in (1, 3)])
        x = layers.GlobalAveragePooling2D()(layers.Dropout(squeezenet.DROPOUT)(x))
    else:
        for weight in (w for name, w in model.weights().items() if name.endswith(".weight") and w.ndim == 3):
            x = layers.Dropout(0.1)(layers.Conv1D(len(weight), weight.shape[2], activation="relu")(x))
        x = layers.GlobalMaxPooling1D()(x)
    network = keras.Model(start, layers.Dense(len(model.classes))(x))
    network.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True), jit_compile=True)
    return lambda x, y: network.train_on_batch(x.T[None], np.array([y]))


def deep_river(model):
    from deep_river.classification import Classifier

    class FromRow(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.network = restore(model)

        def forward(self, row):
            return self.network(row.view(-1, *model.layout.shape))[1]

    classifier = Classifier(FromRow(), "cross_entropy", "adam", lr=1e-3, output_is_logit=True)
    return lambda x, y: classifier.learn_one(dict(enumerate(x.ravel().tolist())), y)


PEERS = {"JAX": jitted, "torch.compile": compiled, "PyTorch": eager, "Keras": keras_xla, "deep-river": deep_river}
