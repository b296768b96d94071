"""What a writer must not be able to do to the work of others."""

import pytest

from tests.contract.helpers import (
    account,
    admitted,
    approved,
    code,
    entry,
    get,
    head,
    ids,
    items,
    note,
    record,
    refusal,
    statuses,
    texts,
)


@pytest.fixture
def anyio_backend():
    return "asyncio"


def test_a_writer_cannot_put_another_layer_over_a_procedure(ledger):
    bot = account(ledger, "bot", "writer", "shop")
    ledger.stage("shop", records=[{"id": "p", "text": "x"}])
    approved(ledger)
    assert {
        code(note, bot, "p"),
        code(bot.amend, "shop", id="p", layer="episodic"),
        code(bot.stage, "shop", records=[{"id": "p", "text": "x"}]),
        code(bot.publish, "shop"),
        code(record, bot, entries=[entry("p")]),
    } == {"forbidden"}
    bot.retire("shop", id="p")
    assert code(note, bot, "p") == "forbidden"
    assert note(bot, "p", layer="procedural").status == "draft"
    assert note(ledger, "p").status == "published"


def test_a_writer_erases_only_what_it_alone_wrote_and_is_pointed_to_retire(ledger):
    bot, other = (account(ledger, name, "writer", "shop") for name in ("bot", "other"))
    note(other, "overwritten")
    for id in ("overwritten", "restaged", "own"):
        note(bot, id)
    other.stage("shop", records=[{"id": id, "text": "x"} for id in ("restaged", "only-staged")])
    for id in ("overwritten", "restaged", "only-staged"):
        error = refusal(bot.delete_record, "shop", id=id)
        assert (error.code, "retire" in error.message) == ("forbidden", True)
    assert bot.delete_record("shop", id="own").deleted


def test_a_writer_discards_only_its_own_copies(ledger):
    bot, other = (account(ledger, name, "writer", "shop") for name in ("bot", "other"))
    for writer, id in ((bot, "mine"), (other, "theirs")):
        writer.stage("shop", batch="shared", records=[{"id": id, "text": "x"}])
    assert (bot.discard("shop", batch="shared").discarded, bot.publish("shop", batch="shared").published) == (1, 1)
    assert list(texts(ledger)) == ["theirs"]


def test_staging_waits_while_its_author_lacks_the_role(ledger):
    account(ledger, "bot", "writer", "shop").stage("shop", records=[{"id": "m", "text": "x"}])
    account(ledger, "steward", "steward", "shop").correction("shop", id="c", text="x", fields={})
    ledger.revoke("shop", account="bot")
    ledger.grant("shop", account="steward", role="writer")
    skipped = ledger.publish("shop")
    ledger.grant("shop", account="bot", role="writer")
    done = ledger.publish("shop")
    assert [(each.published, each.skipped) for each in (skipped, done)] == [(0, 2), (1, 1)]
    assert done.position in [event.position for event in items(ledger.log, "shop", actor="bot")]


def test_what_a_writer_retires_a_steward_can_bring_back(ledger):
    note(account(ledger, "ann", "writer", "shop"), "m")
    assert account(ledger, "bot", "writer", "shop").retire("shop", id="m").status == "retired"
    ledger.reinstate("shop", id="m", ground="still true")
    assert (statuses(ledger, "m"), get(ledger, "shop", "m").author) == (["published"], "ann")


def test_no_position_inside_an_operation_shows_part_of_it(ledger):
    def states_during(operation):
        start = head(ledger)
        end = operation().position
        return [ids(ledger.record_page, "shop", as_of=position) for position in range(start, end + 1)]

    admitted(ledger, "sys:old")
    note(ledger, "old")
    ledger.stage("shop", records=[{"id": id, "text": "x"} for id in "abc"], run="bad")
    for operation in (
        lambda: admitted(ledger, "sys:new", supersedes=["sys:old"]),
        lambda: note(ledger, "new", supersedes=["old"], run="bad"),
        lambda: record(ledger, entries=[entry("d"), entry("e")]),
        lambda: ledger.publish("shop"),
        lambda: ledger.revert("shop", runs=["bad"], ground="x"),
    ):
        *earlier, last = states_during(operation)
        assert earlier == [earlier[0]] * len(earlier)
        assert last != earlier[0]


@pytest.mark.direct
@pytest.mark.anyio
async def test_a_model_retires_in_place_of_erasing_and_keeps_the_fields_that_it_does_not_name(ledger, db):
    from tests.mcp_door.clients import over_stdio, result

    note(ledger, "m", bucket="user", metadata={"k": 1})
    async with over_stdio(db, "shop") as client:
        tools = {tool.name for tool in (await client.list_tools()).tools}
        await result(client, "remember", id="m", text="reworded")
        drafted = await client.call_tool("remember", {"text": "Ask first", "layer": "procedural"})
        await result(client, "retire", id="m")
    memory = get(ledger, "shop", "m")
    assert "delete_record" not in tools
    assert (memory.text, memory.bucket, memory.metadata, memory.status) == ("reworded", "user", {"k": 1}, "retired")
    assert "review" in drafted.content[0].text
