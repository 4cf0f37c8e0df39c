"""Ops folded into a slice do what NumPy does when it applies them in turn."""

import random

import numpy as np

from sliceconv.slices.arrays import numpy_key
from sliceconv.slices.compose import before_transpose, then_slice, then_squeeze, then_unsqueeze
from tests.slices.samples import arange, index_of, listed, random_key, random_shape, small_slices


def applied(index, x):
    return x[numpy_key(index, x.shape)]


def samples(seed):
    rng = random.Random(seed)
    for _ in range(1000):
        x = arange(random_shape(rng))
        yield rng, x, random_key(rng, x.shape), [size if rng.random() < 0.6 else None for size in x.shape]


def test_a_second_slice():
    folded = 0
    for rng, x, key, dims in samples(0):
        second = random_key(rng, x[key].shape)
        if (both := then_slice(index_of(key), dims, index_of(second))) is not None:
            assert listed(applied(both, x)) == listed(np.asarray(x[key])[second]), (key, second, dims)
            folded += 1
    assert folded > 500


def test_two_ranges_on_an_unknown_dim_fold_for_every_size_or_not_at_all():
    for first in [slice(None, cut) for cut in range(-3, 3)] + [slice(1, None), slice(None, None, -1)]:
        for second in small_slices():
            if (both := then_slice(index_of([first]), [None], index_of([second]))) is not None:
                assert all(both.entries[0].select(n) == range(n)[first][second] for n in range(10)), (first, second)


def test_a_squeeze():
    for _, x, key, dims in samples(1):
        axes = tuple(axis for axis, size in enumerate(x[key].shape) if size == 1)
        if (both := then_squeeze(index_of(key), dims, axes)) is None:
            assert None in dims
        else:
            assert listed(applied(both, x)) == listed(np.squeeze(x[key], axes)), (key, dims)


def test_an_unsqueeze():
    for rng, x, key, _ in samples(2):
        axes = rng.sample(range(x[key].ndim + 2), 2)
        assert listed(applied(then_unsqueeze(index_of(key), x.ndim, axes), x)) == listed(np.expand_dims(x[key], axes))


def test_a_transpose():
    for rng, x, key, _ in samples(3):
        perm = rng.sample(range(x.ndim), x.ndim)
        moved, after = before_transpose(index_of(key), perm)
        assert listed(applied(moved, x.transpose(np.argsort(perm))).transpose(after)) == listed(x[key])
