"""Normal forms keep the meaning, are idempotent, and give each behaviour one spelling."""

import random
from collections import defaultdict

import pytest

from sliceconv.slices.arrays import numpy_key
from sliceconv.slices.axes import full_rank
from sliceconv.slices.index import Index, Rest
from sliceconv.slices.normal import normal_form, normal_range, resolve, tidy
from sliceconv.slices.parsing import parse_index
from sliceconv.slices.rules import clamped, unclamped
from sliceconv.slices.shapes import Span
from sliceconv.slices.text import index_text
from tests.slices.samples import arange, index_of, listed, random_key, random_shape, range_of, small_slices

SIZES = range(22)
BOTH_RULES = [range_of(part, clamps) for part in small_slices(5, 6) for clamps in (False, True)]


def behaviour(entry, sizes=SIZES):
    return tuple(tuple(entry.select(size)) for size in sizes)


def test_every_small_range_takes_what_numpy_takes():
    for size in range(7):
        x = arange([size])
        for part in small_slices():
            assert list(range_of(part).select(size)) == x[part].tolist()
            assert x[numpy_key(index_of([part]), x.shape)].tolist() == x[part].tolist()


def test_every_small_range_has_one_normal_form_for_its_behaviour():
    forms = defaultdict(set)
    for entry in BOTH_RULES:
        normal = normal_range(entry)
        assert behaviour(normal) == behaviour(tidy(Index((entry,))).entries[0]) == behaviour(entry), entry
        assert normal_range(normal) == normal
        forms[behaviour(entry)].add(normal)
    assert [spellings for spellings in forms.values() if len(spellings) > 1] == []


@pytest.mark.parametrize("size", range(6))
def test_on_a_known_size_equal_selections_resolve_alike(size):
    forms = defaultdict(set)
    for entry in BOTH_RULES:
        resolved = resolve(Index((entry,)), [size])
        assert list(resolved.entries[0].select(size)) == list(entry.select(size))
        assert resolve(resolved, [size]) == resolved
        forms[tuple(entry.select(size))].add(resolved)
    assert all(len(spellings) == 1 for spellings in forms.values())


@pytest.mark.parametrize("span", [Span(0, 1), Span(1, 3), Span(2, 4), Span(3, 8)], ids=str)
def test_resolving_on_a_ranged_dim_keeps_the_meaning_on_it(span):
    sizes = range(span.low, span.high + 1)
    for entry in BOTH_RULES:
        assert behaviour(resolve(Index((entry,)), [span]).entries[0], sizes) == behaviour(entry, sizes), entry


def test_large_bounds_and_steps_keep_their_meaning():
    rng = random.Random(0)
    for _ in range(3000):
        start, stop = (rng.choice([None, rng.randint(-90, 90)]) for _ in range(2))
        entry = range_of(slice(start, stop, rng.randint(-70, 70) or 1), rng.random() < 0.5)
        normal = normal_range(entry)
        assert all(normal.select(size) == entry.select(size) for size in [*range(0, 200, 3), 10**8]), entry
        assert normal_range(normal) == normal


def test_whole_indexes_keep_their_meaning():
    rng = random.Random(1)
    for _ in range(1500):
        x = arange(random_shape(rng, least_rank=0))
        key = random_key(rng, x.shape)
        index = index_of(key)
        for change in (tidy, normal_form, lambda i, x=x: resolve(i, x.shape), lambda i, x=x: full_rank(i, x.ndim)):
            changed = change(index)
            assert change(changed) == changed
            # Through text and Python's own evaluation, so that NumPy is the only judge.
            assert listed(eval(index_text(changed), {"x": x})) == listed(x[key]), key
            assert parse_index(index_text(changed)).entries == (changed.entries or (Rest(),))


@pytest.mark.parametrize(
    ("normal", "spellings"),
    [
        ("x[...]", ["x[:]", "x[:, ..., 0::1]", "x[0:9223372036854775807]", "x[-2147483648:1000000000]"]),
        ("x[::-1]", ["x[-1:-9223372036854775808:-1]", "x[2147483647:-1000000000:-1]"]),
        ("x[1, None]", ["x[None, 1]", "x[1, None, :, ...]"]),
        ("x[..., 2:3]", ["x[:, ..., :, 2:1:-1]", "x[..., 2:5:7]"]),
    ],
)
def test_spellings_of_one_slice_share_a_normal_form(normal, spellings):
    assert {index_text(normal_form(parse_index(text))) for text in spellings} == {normal}


@pytest.mark.parametrize(("dim", "sizes"), [(None, range(9)), (Span(3, 6), range(3, 7)), (0, [0]), (2, [2])], ids=str)
def test_a_range_is_carried_to_the_other_rule_exactly(dim, sizes):
    for part in small_slices():
        steps = clamped(range_of(part), dim)
        under_numpy = unclamped(range_of(part, clamps=True), dim)
        assert under_numpy is not None or not isinstance(dim, int)
        for size in sizes:
            taken = list(range(size))
            for step in steps:
                taken = [taken[at] for at in range_of(step, clamps=True).select(len(taken))]
            assert taken == list(range(size))[part], part
            if under_numpy is not None:
                assert not under_numpy.clamps
                assert list(under_numpy.select(size)) == list(range_of(part, clamps=True).select(size))
