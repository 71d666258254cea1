"""The sets that every client must carry: each side of the turn to hex, and the extreme ids."""

import random
from collections.abc import Set

_random = random.Random(1)
EXTREMES = {-(2**63), -1, 0, 2**31, 2**32, 2**63 - 1}
SETS: list[Set[int]] = [
    set(),
    {7},
    {1, 10},
    EXTREMES,
    set(range(1000)),
    set(range(1001)),
    EXTREMES | {_random.randrange(-(2**63), 2**63) for _ in range(2000)},
    set(range(-30000, 70000, 3)),
]
A, B, C = (set(_random.sample(range(-3000, 3000), 3000)) for _ in range(3))
