"""Softmax and its kin, over the last axis. Written on NumPy so that predicting need not import SciPy."""

import numpy as np

from tutee.arrays import Array


def log_softmax(logits: Array) -> Array:
    shifted = logits - logits.max(-1, keepdims=True)
    result: Array = shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))
    return result


def softmax(logits: Array) -> Array:
    weights = np.exp(logits - logits.max(-1, keepdims=True))
    result: Array = weights / weights.sum(-1, keepdims=True)
    return result


def entropy(logits: Array) -> Array:
    logs = log_softmax(logits)
    result: Array = -(np.exp(logs) * logs).sum(-1)
    return result
