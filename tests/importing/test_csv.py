import pytest

from ledger import Invalid

PLAIN = 'id,text,time,topic\na,"Tea, no milk",2026-03-01 08:00,drink\nb,"Zoë says ""hi""\nagain",,\n'


def outline(memories):
    return [(each.id, each.text, each.occurred_at, each.metadata) for each in memories.values()]


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace(",", ";").replace("Tea;", "Tea,"),
        PLAIN.replace(",", "\t").replace("Tea\t", "Tea,"),
        "sep=,\nExported notes\n\n" + PLAIN + "\n,,,\n",
        PLAIN.replace("id,text,time,", "ID, Text ,Created At,"),
        PLAIN.replace("2026-03-01", "1 Mar 2026"),
        PLAIN.replace("2026-03-01", "2026/03/01"),
        PLAIN.replace(",,\n", "\n").replace("drink\n", "drink,,\n"),
    ],
    ids=range(10),
)
def test_every_usual_way_to_save_a_sheet_stores_the_same(local, saved, held, content):
    assert local.import_memories("csv", saved(content), scope="acme").failures == []
    first, second = outline(held(local))
    assert first == ("a", "Tea, no milk", "2026-03-01T08:00:00+00:00", {"topic": "drink"})
    assert second == ("b", 'Zoë says "hi"\nagain', None, {})


def test_an_ambiguous_time_is_refused_until_its_form_is_given(local, saved, held):
    source = saved("id,Remark,When\na,Tea,01/07/2026\n")
    how = {"scope": "acme", "columns": {"text": "remark", "time": "When"}}
    (failure,) = local.import_memories("csv", source, **how).failures
    assert (failure.line, "01/07/2026" in failure.message, "--time-format" in failure.message) == (2, True, True)
    local.import_memories("csv", source, time_format="%d/%m/%Y", timezone="Europe/Berlin", **how)
    assert held(local)["acme", "a"].occurred_at == "2026-07-01T00:00:00+02:00"


def test_a_scope_cell_is_a_path_below_the_scope_or_else_one_name(local, saved, held):
    local.import_memories("csv", saved("text,scope\nx,ann/chat\nx,https://a.org/u\nx,../bob\nx,\n"), scope="acme")
    scopes = ["acme", "acme/..%2Fbob", "acme/ann/chat", "acme/https:%2F%2Fa.org%2Fu"]
    assert [scope for scope, _ in held(local)] == scopes


def test_rows_without_ids_are_known_by_their_content(local, saved):
    local.import_memories("csv", saved("text,who\nTea,ann\nTea,bob\n"), scope="acme")
    done = local.import_memories("csv", saved("who,text\ncy,Tea\nbob,Tea\nann,Tea\n"), scope="acme")
    assert (done.imported, done.skipped) == (1, 2)


def test_a_broken_row_is_named_and_costs_no_other(local, saved, held):
    done = local.import_memories("csv", saved('id,text\na,Tea, no milk\nb,"Cut"off\nc,Fine\nd,"Open\n'), scope="acme")
    assert ([each.line for each in done.failures], list(held(local))) == ([2, 3, 5], [("acme", "c")])


def test_a_column_cannot_claim_a_corrections_authority(local, saved, held):
    local.import_memories("csv", saved("id,text,edited_by\na,Tea,ann\n"), scope="acme")
    memory = held(local)["acme", "a"]
    assert (memory.edited_by, memory.metadata) == (None, {"original_edited_by": "ann"})


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named_as_the_cause_and_can_be_given(local, saved, held, encoding):
    source = saved("id,text\na,Café\n".encode(encoding))
    with pytest.raises(Invalid, match="--encoding"):
        local.import_memories("csv", source, scope="acme")
    local.import_memories("csv", source, scope="acme", encoding=encoding)
    assert held(local)["acme", "a"].text == "Café"


@pytest.mark.parametrize(
    ("content", "words"),
    [("a,b\n1,2\n", "no column headed text"), ("text,x,X\n", "two columns"), ('text,"x"y\n', "broken header")],
)
def test_a_header_that_will_not_do_is_refused(local, saved, content, words):
    with pytest.raises(Invalid, match=words):
        local.import_memories("csv", saved(content), scope="acme")
