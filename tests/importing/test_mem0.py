import json

import pytest

from ledger.maintenance import json_stream

TIME = "2025-07-01T09:30:00.123456-07:00"


def row(id, **fields):
    return {"id": id, "memory": f"Café {id}", "hash": "0", "metadata": None, "created_at": TIME, **fields}


ROWS = [row("a", user_id="ann", updated_at=None), row("b", user_id="ann", metadata={"n": [1]}, categories=["food"])]


@pytest.mark.parametrize(
    "content",
    [
        ROWS,
        {"results": ROWS, "relations": []},
        {"count": 2, "next": None, "memories": ROWS, "more": {"results": [1]}},
        "\ufeff" + json.dumps({"results": ROWS}, ensure_ascii=False),
        {"filters": {"user_id": "ann"}, "results": ROWS},
        "\r\n".join(map(json.dumps, ROWS)),
        "\n".join(json.dumps({"results": [each]}) for each in ROWS),
    ],
    ids=range(7),
)
@pytest.mark.parametrize("chunk", [7, 2**20])
def test_every_form_of_export_keeps_ids_times_and_metadata(local, saved, held, monkeypatch, content, chunk):
    monkeypatch.setattr(json_stream, "_CHUNK_BYTES", chunk)
    assert local.import_memories("mem0", saved(content), scope="acme").failures == []
    assert [(key, each.text, each.occurred_at, each.metadata) for key, each in held(local).items()] == [
        (("acme/ann", "a"), "Café a", TIME, {}),
        (("acme/ann", "b"), "Café b", TIME, {"n": [1], "categories": ["food"]}),
    ]


def test_users_agents_and_runs_never_share_a_scope(local, saved, held):
    owners = {
        "acme/x": {"user_id": "x"},
        "acme/%any/x": {"agent_id": "x"},
        "acme/x/y": {"user_id": "x", "agent_id": "y"},
        "acme/x/%any/y": {"user_id": "x", "run_id": "y"},
        "acme/x%2Fy": {"user_id": "x/y"},
        "acme/%25any": {"user_id": "%any"},
        "acme/0": {"user_id": 0},
    }
    local.import_memories("mem0", saved([row(scope, **ids) for scope, ids in owners.items()]), scope="acme")
    assert set(held(local)) == {(scope, scope) for scope in owners}


def test_a_memory_lasts_through_its_expiry_date(local, saved, held):
    rows = [row("old", expiration_date="2020-01-31"), row("new", expiration_date="2999-01-01T10:00:00+01:00")]
    local.import_memories("mem0", saved(rows), scope="acme")
    assert [(each.status, each.expires_at) for each in held(local).values()] == [
        ("published", "2999-01-01T10:00:00+01:00"),
        ("expired", "2020-02-01T00:00:00Z"),
    ]


def test_each_bad_row_is_reported_by_its_line(local, saved):
    rows = [row("a"), 7, {"id": "c"}, row("d", created_at="soon"), row("e", user_id="x" * 200), row("f")]
    lines = [*map(json.dumps, rows), '{"id": oops}', json.dumps(row("g"))]
    done = local.import_memories("mem0", saved('{"results": [\n' + ",\n".join(lines) + "\n]}"), scope="acme")
    assert (done.imported, [each.line for each in done.failures]) == (3, [3, 4, 5, 6, 8])


@pytest.mark.parametrize("cut", [1, 2, 30])
def test_a_file_that_is_cut_short_fails(local, saved, cut):
    assert local.import_memories("mem0", saved(json.dumps({"results": ROWS})[:-cut]), scope="acme").failed == 1
