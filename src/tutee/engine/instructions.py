"""What the planner writes and the kernels read.

All values live in one float32 memory. An instruction is a row of integers: its operation, four addresses in that
memory, and then sizes and positions in a table of offsets. Every buffer has slack, so kernels may run a vector past it.
"""

from enum import IntEnum

LANES = 16
ADDRESSES = 4
WIDTH = 1 + ADDRESSES + 8


class Op(IntEnum):
    PRODUCT = 0
    TRANSPOSE = 1
    COPY = 2
    ADD_ROWS = 3
    MULTIPLY = 4
    MULTIPLY_ADD = 5
    ACTIVATE = 6
    MAX_POOL = 7
    MAX_POOL_BACK = 8
    DROPOUT = 9
    ZERO = 10


class Activation(IntEnum):
    """Each has two numbers, a and b."""

    LEAKY = 0
    """a·x above zero and b·x below."""
    CLIP = 1
    MISH = 2
    SIGMOID = 3
    TANH = 4
    ELU = 5
    HARD_SIGMOID = 6
    HARD_SWISH = 7
