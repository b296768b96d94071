import io
import json

from hypothesis import example, given
from hypothesis import strategies as st

from ledger.domain.errors import Invalid
from ledger.maintenance.json_stream import JsonStream

TEXT = st.text('ab"\\{}[],:\n é😀', max_size=6)
VALUES = st.recursive(st.none() | st.integers() | TEXT, lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner))
OBJECTS = st.lists(st.dictionaries(TEXT, VALUES, max_size=3), max_size=4)


class Trickle(io.BytesIO):
    def __init__(self, content, step):
        super().__init__(content)
        self.step = step

    def read1(self, size):
        return super().read1(self.step)


def pieces(content, step, **how):
    return [piece for piece in JsonStream(Trickle(content, step), **how) if piece]


@given(OBJECTS, st.sampled_from([None, 0, 2]), st.booleans(), st.sampled_from(["\n", "\r\n"]), st.integers(1, 40))
def test_values_come_back_whole_however_the_input_is_cut(objects, indent, as_array, line_end, step):
    dump = json.JSONEncoder(indent=indent, ensure_ascii=False).encode
    content = (dump(objects) if as_array else "\n".join(map(dump, objects))).replace("\n", line_end).encode("utf-8-sig")
    found = pieces(content, step)
    assert [value for _, value in found] == objects
    assert all(b"{" in content.splitlines()[line - 1] for line, _ in found)


@given(st.text('{}[]",:\\\n a1', max_size=30), st.integers(1, 5))
@example('{\n"a": 1\n{"b": 2}\n', 1)
def test_broken_input_is_cut_the_same_however_it_arrives(text, step):
    def outline(step):
        return [(line, str(source)) for line, source in pieces(text.encode(), step)]

    assert outline(step) == outline(1_000)


def test_a_broken_object_does_not_take_the_next_with_it():
    whole = json.dumps({"a": [1]}, indent=2)
    for broken in (whole[:-2], whole.replace('"a"', '"a'), whole.replace("]", "")):
        first, second = pieces(f"{broken}\n{whole}\n".encode(), 7)
        assert (isinstance(first[1], Invalid), second[1]) == (True, {"a": [1]})


def test_a_value_is_given_before_more_is_read():
    for content in (b'{"a": 1}\n', b'{\n "a": 1\n}', b'[{"a": 1}'):
        values = iter(JsonStream(Trickle(content, 100)))
        assert next(values) is None
        assert next(values)[1] == {"a": 1}
