"""NumPy's index text. It is written in normal form, so that equal slices give equal objects."""

from sliceconv.slices.axes import in_order
from sliceconv.slices.dialects.common import Dialect, Params, Step
from sliceconv.slices.dialects.fields import TEXT, Fields
from sliceconv.slices.index import Index
from sliceconv.slices.normal import normal_form, resolve
from sliceconv.slices.parsing import parse_index
from sliceconv.slices.rules import for_numpy_rule
from sliceconv.slices.shapes import Shape, rank_of, size_limit
from sliceconv.slices.text import index_text


def decode(params: Params, shape: Shape = None) -> Index:
    return parse_index(params["index"])


def encode(index: Index, shape: Shape = None) -> list[Step]:
    exact = for_numpy_rule(resolve(in_order(index, rank_of(shape)), shape), shape)
    return [Step("getitem", {"index": index_text(normal_form(exact, size_limit(shape)))})]


DIALECT = Dialect(op="getitem", encode=encode, decode=decode, fields=Fields({"index": TEXT}, {}))
