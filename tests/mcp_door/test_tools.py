import json

import jsonschema
import pytest
from mcp import MCPError

from tests.mcp_door.clients import EVIDENCE, admitted_claim, in_process, refusal, result

pytestmark = pytest.mark.anyio

NAMES = ["remember", "recall", "context", "record", "inspect", "retire", "propose", "challenge"]


async def test_a_model_gets_eight_tools_with_hints_and_plain_schemas(ledger):
    async with in_process(ledger, allow_erase=False) as client:
        tools = (await client.list_tools()).tools
    assert [tool.name for tool in tools] == NAMES
    assert [tool.name for tool in tools if tool.annotations.read_only_hint] == ["recall", "context", "inspect"]
    assert [tool.name for tool in tools if tool.annotations.destructive_hint] == ["retire"]
    for tool in tools:
        for schema in (tool.input_schema, tool.output_schema):
            jsonschema.Draft202012Validator.check_schema(schema)
            assert "$ref" not in json.dumps(schema)
        assert all(field["description"] for field in tool.input_schema["properties"].values())
        assert {"scope", "idempotency_key"}.isdisjoint(tool.input_schema["required"])


async def test_a_field_that_the_catalogue_gains_does_not_reach_a_model_unnoticed(ledger):
    async with in_process(ledger) as client:
        offered = {name for tool in (await client.list_tools()).tools for name in tool.input_schema["properties"]}
    assert offered == {
        *("scope", "id", "text", "bucket", "layer", "salience", "metadata", "expected_revision", "idempotency_key"),
        *("occurred_at", "expires_at", "derived_from", "derived"),
        *("query", "limit", "about", "where", "max_chars", "subtree", "after", "before", "now"),
        *("dimensions", "entries", "relations", "evidence", "provenance", "evidence_refs", "supersedes", "ground"),
    }


async def test_a_memory_is_stored_found_corrected_and_erased(ledger):
    async with in_process(ledger) as client:
        stored = await result(client, "remember", text="Alice is vegetarian", id=None)
        (found,) = (await result(client, "recall", query="vegetarians"))["items"]
        assert (found["scope"], found["id"], found["origin"]) == ("acme/alice", stored["id"], "mcp")
        assert (await result(client, "remember", id=found["id"], text="Alice is vegan"))["revision"] == 2
        assert "Alice is vegan" in (await result(client, "context", query="vegan"))["text"]
        assert (await result(client, "delete_record", id=found["id"]))["deleted"]
        assert (await result(client, "recall", query="vegan"))["items"] == []


async def test_the_text_of_a_result_holds_what_a_model_needs_and_no_empty_fields(ledger):
    ledger.remember("acme/alice", id="diet", text="Alice is vegetarian", salience=0, metadata={"note": None})
    async with in_process(ledger) as client:
        answer = await client.call_tool("recall", {"query": "vegetarian"})
        briefing = await client.call_tool("context", {"query": "vegetarian"})
    (item,) = json.loads(answer.content[0].text)["items"]
    assert (item["id"], item["text"], item["salience"]) == ("diet", "Alice is vegetarian", 0)
    assert item["metadata"] == {"note": None}
    assert "stance" not in item
    assert briefing.content[0].text.count("Alice is vegetarian") == 1


async def test_a_record_needs_no_key_but_honours_one(ledger):
    request = {
        "about": "incident:7",
        "entries": [{"id": name, "kind": "observation", "text": f"The {name} failed"} for name in ("disk", "api")],
        "relations": [{"from": "disk", "to": "api", "rel": "precedes", "semantic_class": "structural"}],
        "evidence": [{"id": "graph", "supports": ["disk"], "text": "Usage reached 100%"}],
    }
    async with in_process(ledger) as client:
        assert (await result(client, "record", **request))["accepted_entries"] == 2
        assert not (await result(client, "record", **request, idempotency_key="k"))["replayed"]
        assert (await result(client, "record", **request, idempotency_key="k"))["replayed"]
        seen = await result(client, "inspect", id="disk")
    assert (seen["relations"][0]["from"], seen["evidence"][0]["id"]) == ("disk", "graph")


async def test_a_model_reaches_above_its_scope_only_by_a_proposal_or_a_challenge(ledger):
    admitted_claim(ledger)
    ledger.remember("acme/bob", id="secret", text="Bob's refunds are private")
    entry = {"about": "a", "entries": [{"id": "e", "kind": "k", "text": "t"}]}
    async with in_process(ledger) as client:
        before = ledger.position("/").position
        for scope in ("acme", "acme/bob", "acme/alice-2", "other"):
            assert "forbidden" in await refusal(client, "remember", scope=scope, text="x")
            assert "forbidden" in await refusal(client, "record", scope=scope, **entry)
            assert "forbidden" in await refusal(client, "delete_record", scope=scope, id="secret")
            assert "forbidden" in await refusal(client, "recall", scope=scope, query="refunds")
        assert "forbidden" in await refusal(client, "inspect", scope="acme/bob", id="secret")
        assert "forbidden" in await refusal(client, "propose", scope="acme/bob", text="x", evidence_refs=EVIDENCE)
        assert ledger.position("/").position == before

        await result(client, "remember", scope="acme/alice/chat-7", text="Below is fine")
        assert [item["id"] for item in (await result(client, "recall", query="refunds"))["items"]] == ["sys:refunds"]
        proposed = await result(client, "propose", scope="acme", text="Returns are free", evidence_refs=EVIDENCE)
        assert proposed["status"] == "candidate"
        disputed = {"scope": "acme", "id": "sys:refunds", "ground": "Mine took ten", "evidence_refs": EVIDENCE}
        assert (await result(client, "challenge", **disputed))["status"] == "suspended"


async def test_one_scopes_model_cannot_read_anothers_proposal_through_their_parent(ledger):
    async with in_process(ledger, "acme/alice") as alice, in_process(ledger, "acme/bob") as bob:
        await result(alice, "propose", scope="acme", id="sys:x", text="Private", evidence_refs=EVIDENCE)
        assert (await result(alice, "inspect", scope="acme", id="sys:x"))["record"]["status"] == "candidate"
        assert "not_found" in await refusal(bob, "inspect", scope="acme", id="sys:x")


async def test_an_admins_account_is_only_a_writer_here(ledger):
    ledger.grant("/", account="boss", role="admin")
    admitted_claim(ledger, "acme/alice")
    ledger.correction("acme/alice", id="name", text="She goes by Ali", fields={})
    ledger.publish("acme/alice")
    async with in_process(ledger, account="boss") as client:
        assert "steward" in await refusal(client, "delete_record", id="sys:refunds")
        assert "steward" in await refusal(client, "remember", id="name", text="Alice")
        assert "forbidden" in await refusal(client, "remember", scope="other", text="x")


async def test_a_result_with_ignored_keys_and_a_note_fits_its_schema(ledger):
    async with in_process(ledger) as client:
        stored = await result(client, "remember", text="Refund", layer="procedural", salience="1", toolCallId="c")
    assert (stored["ignored"], "awaits review" in stored["note"]) == (["toolCallId"], True)


async def test_a_server_is_one_run_that_a_steward_can_revert(ledger):
    ledger.remember("acme/alice", id="diet", text="Alice is vegetarian")
    async with in_process(ledger) as first, in_process(ledger) as second:
        await result(first, "recall", query="vegetarian")
        await result(first, "remember", id="diet", text="Alice eats anything")
        await result(second, "remember", id="seat", text="Alice prefers aisle seats")
    reverted = ledger.revert("acme", runs=ledger.exposure("acme/alice", id="diet").runs, ground="Injected")
    assert [(change.id, change.after.text) for change in reverted.changes] == [("diet", "Alice is vegetarian")]


async def test_no_other_operation_can_be_called(ledger):
    async with in_process(ledger) as client:
        with pytest.raises(MCPError, match="no such tool; use remember"):
            await client.call_tool("forget", {})


async def test_a_refusal_says_how_to_mend_the_call(ledger):
    async with in_process(ledger) as client:
        assert "The fields are: text, id, " in await refusal(client, "remember", content="x")
        assert "entries[0].kind: is required" in await refusal(
            client, "record", about="a", entries=[{"id": "e", "text": "t"}]
        )
        assert "Your scope is 'acme/alice'" in await refusal(client, "remember", scope="{notes}", text="x")
        assert "Use `recall`" in await refusal(client, "inspect", id="nothing")
        assert "`inspect`" in await refusal(client, "remember", id="a", text="x", expected_revision=3)
        await result(client, "remember", id="a", text="x", idempotency_key="k")
        await result(client, "delete_record", id="a")
        assert "Do not store it again" in await refusal(client, "remember", id="a", text="x", idempotency_key="k")
