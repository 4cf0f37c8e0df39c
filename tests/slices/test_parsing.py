import pytest

from sliceconv.errors import InvalidSlice
from sliceconv.slices.parsing import parse_index
from sliceconv.slices.text import index_text


@pytest.mark.parametrize(
    "text",
    [
        "x[..., 1:-1:2, None]",
        "...,1:-1:2,None",
        "[..., 1 : -1 : 2, None,]",
        "np.s_[..., +1:-1:2, np.newaxis]",
        "y = self.boxes[..., 1:-1:2, tf.newaxis]  # every other one [sic]",
        "    return x[\r\n\t...,\r\n\t1:-1:2,\r\n\tNone\r\n];\r\n",
        "(Ellipsis, slice(np.int64(1), -1, 2), None)",
        "`x[..., 1:-1:2, None]`",
        "```python\nx[..., 1:-1:2, None]\n```",
        "'x[..., 1:-1:2, None]'",
        "\ufeffx[\u2026,\u00a01:\u22121:2, None]",
        "x[...\uff0c1\uff1a\u20131\uff1a2\uff0cNone]",
    ],
)
def test_a_slice_as_users_type_or_paste_it(text):
    assert index_text(parse_index(text)) == "x[..., 1:-1:2, None]"


@pytest.mark.parametrize(
    ("text", "want"),
    [
        ("-1", "x[-1]"),
        ("::", "x[:]"),
        ("x[()]", "x[...]"),
        ("[1, 2]", "x[1, 2]"),
        ("slice(3)", "x[:3]"),
        ("None:None:None", "x[:]"),
        ("1:99999999999999999999999", "x[1:9223372036854775807]"),
        ("x[max(-5, -d)::-1]", "x[max(-5, -d)::-1]"),
    ],
)
def test_other_spellings(text, want):
    assert index_text(parse_index(text)) == want


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not one NumPy index"),
        ("x[1:2", "not one NumPy index"),
        ("x[1:2:3:4]", "not one NumPy index"),
        ("x[0][1:]", "one index after another"),
        ("0][1:", "one index after another"),
        ("x[1:] + 1", "is no integer"),
        ("x[::0]", "a step is 0"),
        ("x[..., ...]", "more than one ellipsis"),
        ("x[i:j]", "i is no integer"),
        ("x[1.5]", "1.5 is no integer"),
        ("x[1+1]", "never evaluated"),
        ("x[[0, 2]]", "advanced indexing"),
        ("x[True]", "advanced indexing"),
        ("x[99999999999999999999]", "does not fit 64 bits"),
        pytest.param("(" * 2000, "not one NumPy index", id="deep brackets"),
        pytest.param("-" * 2000 + "1", "not one NumPy index", id="deep signs"),
        pytest.param(":," * 3000, "longer than", id="long"),
    ],
)
def test_what_is_no_slice_is_refused_with_the_cause(text, message):
    with pytest.raises(InvalidSlice, match=message):
        parse_index(text)


def test_the_text_is_never_run(tmp_path):
    with pytest.raises(InvalidSlice, match="never evaluated"):
        parse_index(f"x[open({str(tmp_path / 'made')!r}, 'w').write('1')]")
    assert not list(tmp_path.iterdir())
