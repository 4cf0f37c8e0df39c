"""Equality for every size, against brute force and ndindex."""

import random
from itertools import product
from math import prod

import ndindex
import pytest

from sliceconv.slices.equality import first_difference
from sliceconv.slices.normal import normal_form
from sliceconv.slices.parsing import parse_index
from sliceconv.slices.shapes import parse_shape, sizes
from tests.slices.samples import arange, index_of, listed, random_key, small_slices


def parting_shape(left, right, shape, **options):
    found = first_difference(parse_index(left), parse_index(right), parse_shape(shape), **options)
    return found and found.shape


def test_the_first_size_that_differs_is_that_of_brute_force():
    rng = random.Random(0)
    verdicts = set()
    for _ in range(1500):
        left = [
            rng.choice([None, rng.randint(-60, 60)]),
            rng.choice([None, rng.randint(-60, 60)]),
            rng.randint(-40, 40),
        ]
        right = list(left)
        at = rng.randrange(3)
        right[at] = (right[at] or 0) + rng.randint(-3, 3)
        left, right = (slice(start, stop, step or 1) for start, stop, step in (left, right))
        want = next(((size,) for size in range(400) if range(size)[left] != range(size)[right]), None)
        found = first_difference(index_of([left]), index_of([right]), [None])
        assert (found and found.shape) == want, (left, right)
        verdicts.add(want is None)
    assert verdicts == {True, False}


def test_ndindex_agrees():
    rng = random.Random(1)
    parts = small_slices()
    pairs = [(rng.choice(parts), rng.choice(parts)) for _ in range(1000)]
    pairs += [(part, ndindex.Slice(part).reduce().raw) for part in parts]
    for left, right in pairs:
        equal = ndindex.Slice(left).reduce() == ndindex.Slice(right).reduce()
        assert (first_difference(index_of([left]), index_of([right]), [None]) is None) == equal, (left, right)
        assert (normal_form(index_of([left])) == normal_form(index_of([right]))) == equal, (left, right)


def outcome(key, shape):
    try:
        return listed(arange(shape)[key])
    except IndexError:
        return None


def test_whole_indexes_part_on_the_smallest_shape_that_brute_force_finds():
    rng = random.Random(2)
    for _ in range(400):
        shape = parse_shape(rng.choice(["0..6,0..6", "1..5,3", "2..6,0..3,2", "1,1..4", "0..8"]))
        left = random_key(rng, [3] * len(shape), sentinels=0)
        right = list(left)
        if other := random_key(rng, [3] * len(shape), sentinels=0):
            right[rng.randint(0, len(right)) :] = other[rng.randrange(len(other)) :]
        if (right := tuple(right)).count(...) > 1:
            continue
        parting = [s for s in product(*map(sizes, shape)) if outcome(left, s) != outcome(right, s)]
        found = first_difference(index_of(left), index_of(right), shape)
        assert bool(found) == bool(parting), (left, right, shape)
        if found:
            assert found.shape in parting
            assert (0 in found.shape, prod(found.shape)) == min((0 in s, prod(s)) for s in parting), (left, right)
            for side, key in ((found.left, left), (found.right, right)):
                want = outcome(key, found.shape)
                assert (side and (list(side.shape), list(side.elements))) == (want and (want[0], want[1][:12]))


@pytest.mark.parametrize(
    ("left", "right", "shape", "want"),
    [
        ("-56:25:-32", "-56:25:-30", "?", (112,)),
        ("-56:25:-32", "-56:25:-30", "0..111", None),
        ("1:", "1:1000000000", "?", None),
        ("1:", "1:1000000000", "2000000000", (2000000000,)),
        ("-1", "2", "3", None),
        (":0, 1:", ":0, :-1", "?,?", None),
        ("..., 1:", "1:", None, (1, 1)),
        ("None, :", ":, None", "1", None),
    ],
)
def test_known_pairs(left, right, shape, want):
    assert parting_shape(left, right, shape) == want


def test_dims_of_one_name_have_one_size():
    assert parting_shape(":0, :", ":0, :1", "?,?") == (1, 2)
    assert parting_shape(":0, :", ":0, :1", "N,N") == (2, 2)


def test_sizes_on_which_one_side_is_invalid_can_be_left_out():
    assert parting_shape("0, None", "0:1", "?") == (0,)
    assert parting_shape("0, None", "0:1", "?", where_valid=True) is None
