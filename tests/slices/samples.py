"""Slices to test with, and NumPy's answer for them. A key is what stands between NumPy's brackets."""

from itertools import product
from math import prod

import numpy as np

from sliceconv.slices.index import MAX32, MAX64, MIN32, MIN64, Index, NewAxis, Pick, Range, Rest

SENTINELS = [MAX32, MAX64, MIN32, MIN64, MIN64 + 1, 10**9, -(10**9)]


def small_slices(bound=4, step=3):
    bounds = [None, *range(-bound, bound + 1)]
    return [slice(*parts) for parts in product(bounds, bounds, [s for s in range(-step, step + 1) if s])]


def range_of(part, clamps=False):
    return Range(part.start, part.stop, part.step or 1, clamps)


def index_of(key):
    def entry(part):
        if isinstance(part, slice):
            return range_of(part)
        return NewAxis() if part is None else Rest() if part is ... else Pick(part)

    return Index(tuple(map(entry, key)))


def arange(shape, dtype=np.float32):
    return np.arange(prod(shape), dtype=dtype).reshape(shape)


def listed(array):
    array = np.asarray(array)
    return list(array.shape), array.ravel().tolist()


def random_shape(rng, least_rank=1, empty=0.05):
    return tuple(0 if rng.random() < empty else rng.randint(1, 5) for _ in range(rng.randint(least_rank, 4)))


def random_bound(rng, sentinels=0.1):
    return rng.choice(SENTINELS) if rng.random() < sentinels else rng.randint(-7, 7)


def random_step(rng, sentinels=0.1):
    return rng.choice(SENTINELS) if rng.random() < sentinels / 3 else rng.choice([1, 1, 1, 2, 3, -1, -1, -2, -3])


def random_slice(rng, sentinels=0.1):
    """Half of the bounds are open, or few slices of several axes would take anything."""
    start, stop = (None if rng.random() < 0.5 else random_bound(rng, sentinels) for _ in range(2))
    return slice(start, stop, random_step(rng, sentinels))


def random_key(rng, shape, sentinels=0.1):
    """A key that is valid on `shape`."""
    key = [
        rng.randrange(-size, size) if size and rng.random() < 0.25 else random_slice(rng, sentinels) for size in shape
    ]
    first, last = sorted(rng.randint(0, len(shape)) for _ in range(2))
    if (form := rng.random()) < 0.35:
        key[first:last] = [...]
    elif form < 0.6:
        del key[last:]
    while rng.random() < 0.3 and len(key) < 6:
        key.insert(rng.randint(0, len(key)), None)
    return tuple(key)
