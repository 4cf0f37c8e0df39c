import random

import pytest

from sliceconv.errors import InvalidSlice, SliceconvError
from sliceconv.slices.index import Index, Length, Pick, Range, Runtime
from sliceconv.slices.parsing import parse_index
from sliceconv.slices.shapes import Span, output_shape, parse_shape, shape_text
from tests.slices.samples import arange, index_of, random_key, random_shape, small_slices


def test_static_shapes_are_numpys():
    rng = random.Random(0)
    for _ in range(2000):
        shape = random_shape(rng, least_rank=0)
        key = random_key(rng, shape)
        assert output_shape(index_of(key), shape) == arange(shape)[key].shape


@pytest.mark.parametrize("span", [Span(0, 1), Span(1, 8), Span(4, 5), Span(6, 30)], ids=str)
def test_a_ranged_dim_gives_the_tightest_range(span):
    for part in small_slices():
        lengths = [len(range(size)[part]) for size in range(span.low, span.high + 1)]
        low, high = min(lengths), max(lengths)
        assert output_shape(index_of([part]), [span]) == (low if low == high else Span(low, high),), part


def test_a_name_survives_exactly_where_the_length_does():
    for part in small_slices():
        lengths = [len(range(size)[part]) for size in range(20)]
        want = "N" if lengths == list(range(20)) else None if any(lengths) else 0
        assert output_shape(index_of([part]), ["N"]) == (want,), part


@pytest.mark.parametrize(
    ("text", "shape", "want"),
    [
        ("..., ::-1, 0, None", "N,T,3", "[N,T,1]"),
        ("0:1000000000, :2147483647", "N,T", "[N,T]"),
        ("1:, :3", "2..,2..", "[1..,2..3]"),
        ("-2:", "5..", "[2]"),
    ],
)
def test_named_and_open_dims(text, shape, want):
    assert shape_text(output_shape(parse_index(text), parse_shape(shape))) == want


def test_bounds_from_run_time_hide_only_their_own_dim():
    at = Runtime("begin", 0)
    assert output_shape(Index((Range(at), Pick(at), Range(at, Length(2)))), [4, 4, 4, "N"]) == (None, 2, "N")
    assert output_shape(Index((Range(1),), axes=(at,)), [4, "N"]) == (None, None)
    assert output_shape(parse_index("1:"), None) is None


@pytest.mark.parametrize(("text", "shape"), [("3", "3"), ("-4", "3"), ("0", "0"), ("8", "1..8"), (":, :", "N")])
def test_a_slice_that_cannot_fit_is_refused(text, shape):
    with pytest.raises(InvalidSlice, match=r"outside an axis|of rank 1"):
        output_shape(parse_index(text), parse_shape(shape))


@pytest.mark.parametrize(
    ("text", "want"),
    [
        ("N,1..8,3,?", ("N", Span(1, 8), 3, None)),
        (" [ N, 1 .. 8 ] ", ("N", Span(1, 8))),
        ("(None, 224, -1)", (None, 224, None)),
        ("TensorShape([None, 3])", (None, 3)),
        ("torch.Size([1, 3])", (1, 3)),
        ("['batch', 3]", ("batch", 3)),
        ("1x3x?", (1, 3, None)),
        ("2 3", (2, 3)),
        ("(3,)", (3,)),
        ("..8,2..,4..4", (Span(0, 8), Span(2, None), 4)),
        ("[]", ()),
    ],
)
def test_shapes_as_users_write_them(text, want):
    assert parse_shape(text) == want


@pytest.mark.parametrize("text", ["1,,3", ",3", "-2", "8..1", "1.5", "2*N", "1;3", "..."])
def test_what_is_no_shape_is_refused(text):
    with pytest.raises(SliceconvError, match=r"is no dim|empty dim"):
        parse_shape(text)
