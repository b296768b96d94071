import json
from pathlib import Path

import pytest

from ledger.doors.cli import pipe


def remember(id, **fields):
    return {"op": "remember", "scope": "acme", "id": id, "text": f'é "{id}" {{[\\', **fields}


def lines(*operations):
    return "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in operations)


THREE = [remember("a"), remember("b", metadata={"list": [{"n": 1}, {}]}), remember("c")]
REQUEST = {"about": "x", "entries": [{"id": "e", "kind": "note", "text": "seen"}], "idempotency_key": "k"}


def saved(content):
    Path("in.json").write_bytes(content if isinstance(content, bytes) else content.encode())
    return "in.json"


def outline(ran):
    """Each answer as its id, or as the line of its error."""
    return [each["result"]["id"] if each["ok"] else each["error"]["line"] for each in ran.answers]


@pytest.mark.parametrize(
    "content",
    [
        lines(*THREE),
        lines(*THREE).rstrip(),
        "\ufeff" + lines(*THREE).replace("\n", "\r\n"),
        lines(*THREE).replace("\n", "\r"),
        "\n \n" + lines(*THREE).replace("\n", "  \n\n\t"),
        json.dumps(THREE),
        json.dumps(THREE, indent=2),
        json.dumps(THREE, indent=0),
        "\n".join(json.dumps(each, indent=4) for each in THREE),
        "".join(json.dumps(each, indent=0) for each in THREE),
        lines(THREE[0]) + json.dumps(THREE[1], indent=1) + "\n" + lines(THREE[2]),
    ],
    ids=range(11),
)
def test_every_usual_way_to_save_a_file_stores_the_same(bare, content):
    ran = bare("apply --json", saved(content))
    assert (ran.status, outline(ran)) == (0, ["a", "b", "c"])
    assert [item["text"] for item in bare("record-page acme --json").json["items"]] == [each["text"] for each in THREE]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_a_wide_encoding_is_named_as_the_cause(bare, encoding):
    ran = bare("apply --keep-going", saved(lines(*THREE).encode(encoding)))
    assert (ran.status, ran.err.count("\n")) == (1, 1)
    assert "UTF-16" in ran.err


def test_the_first_error_ends_the_run_unless_it_keeps_going(cli):
    file = saved(lines(remember("a"), remember("b", expected_revision=7), remember("c")))
    stopped = cli("apply --json", file)
    assert (stopped.status, outline(stopped)) == (1, ["a", 2])
    assert len(cli("record-page acme --json").json["items"]) == 1
    went_on = cli("apply --json --keep-going", file)
    assert (went_on.status, outline(went_on)) == (1, ["a", 2, "c"])


def test_nothing_after_an_unreadable_line_is_run(bare):
    assert outline(bare("apply --json", saved(lines(remember("a")) + "oops\n" + lines(remember("c"))))) == ["a", 2]
    assert len(bare("record-page acme --json").json["items"]) == 1


START = b'{"op": "remember", "scope": "acme", '


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (b"remember acme tea", "not valid JSON"),
        (START + b'"text": "cut', "unterminated string"),
        (START + b'"text": "cut"', "ends before"),
        (START, "ends before"),
        (START + b'"text": "x", "metadata": {"a": [', "ends before"),
        (START + b'"text": "x"} {}', "follows the end"),
        (START + b'"text": "caf\xe9"}', "0xe9 is not UTF-8"),
        (START + b'"text": "\\ud800"}', "text: holds a lone surrogate"),
        (START + b'"text": "x", "\\ud800": 1}', "surrogate"),
        (START + b'"text": "x", "salience": NaN}', "salience: "),
        (START + b'"text": "x", "metadata": {"n": 1e999}}', "metadata: "),
        (START + b'"text": "x", "metadata": {"n": 123456789012345678901234567890}}', "metadata: "),
        (START + b'"text": "x", "salience": ' + b"9" * 10_000 + b"}", "too many digits"),
        (START + b'"text": "x", "metadata": ' + b"[" * 100_000 + b"]" * 100_000 + b"}", "nested too deeply"),
        (START + b'"text": "x", "scope": "other"}', "'scope' is given twice"),
        (b'{"op": ["remember"]}', "op: "),
        (b"7", "is a JSON object"),
    ],
    ids=range(17),
)
def test_a_bad_line_is_explained_and_costs_no_other(bare, line, words):
    file = saved(lines(remember("a")).encode() + b"\n" + line + b"\n" + lines(remember("b"), remember("c")).encode())
    assert outline(bare("apply --json --keep-going", file)) == ["a", 3, "b", "c"]
    (error,) = bare("apply", file).err.splitlines()
    assert error.startswith("error: in.json, line 3: ")
    assert words in error


def test_an_error_in_a_pretty_file_gives_its_own_line(bare):
    content = json.dumps(THREE, indent=1).replace('"id": "b"', "\"id\": 'b'")
    line = content[: content.index("'b'")].count("\n") + 1
    assert outline(bare("apply --json --keep-going", saved(content))) == ["a", line, "c"]


def test_an_array_that_is_cut_short_fails(bare):
    for content in (json.dumps(THREE)[:-1], json.dumps(THREE)[:-9]):
        ran = bare("apply --keep-going", saved(content))
        assert ran.status == 1
        assert "closed" in ran.err


@pytest.mark.parametrize("form", ["lines", "array", "pretty"])
def test_an_operation_over_the_limit_is_refused_and_skipped(bare, form):
    operations = [remember("a"), remember("b", text="x" * 18 * 2**20), remember("c")]
    pretty = "\n".join(json.dumps(each, indent=1) for each in operations)
    content = {"lines": lines(*operations), "array": json.dumps(operations), "pretty": pretty}[form]
    first, second, third = bare("apply --json --keep-going", saved(content)).answers
    Path("in.json").unlink()
    assert (first["result"]["id"], third["result"]["id"]) == ("a", "c")
    assert "16 MiB" in second["error"]["message"]


def test_what_has_arrived_shares_a_commit(bare, monkeypatch):
    sizes, apply = [], pipe.Ledger.apply
    monkeypatch.setattr(pipe.Ledger, "apply", lambda *given, **how: sizes.append(len(given[1])) or apply(*given, **how))
    bare("apply", saved(lines(*(remember(str(number)) for number in range(5_200)))))
    assert sizes == [5_000, 200]


def test_people_get_a_summary_and_the_results_of_reads(bare):
    keyed = remember("a", idempotency_key="k")
    ran = bare("apply", saved(lines(keyed, keyed, {"op": "get_record", "scope": "acme", "id": "a"})))
    assert keyed["text"] in ran.out
    assert "Applied 3 operations, up to position 2; 1 had been applied before" in ran.out


def test_a_missing_file_creates_no_ledger(bare):
    assert bare("apply absent.jsonl") == (1, "", "error: absent.jsonl: No such file or directory (invalid)\n")
    assert list(Path().iterdir()) == []


def test_record_takes_bare_requests(cli):
    file = saved(json.dumps(REQUEST, indent=2))
    assert [cli("record acme --json", file).json["result"]["replayed"] for _ in range(2)] == [False, True]
    assert cli("get-record acme e --json").json["record"]["about"] == "x"


def test_record_names_the_line_and_the_field(bare):
    faulty = REQUEST | {"idempotency_key": "k2", "entries": [{"id": "f", "kind": "note"}]}
    assert "line 2: entries[0].text: is required" in bare("record acme", saved(lines(REQUEST, faulty))).err


@pytest.mark.parametrize("field", [{"scope": "other"}, {"op": "forget"}, {"as": "owner"}])
def test_a_record_request_cannot_overrule_the_command_line(bare, field):
    bare("grant acme bot writer")
    assert bare("record acme --as bot --json", saved(lines(REQUEST | field))).json["error"]["path"] in field
