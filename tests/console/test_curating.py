"""Curating single memories, and reverting many."""

from tests.console.support import Client, form_for, offered, poisoned, status, words


def record(ledger, id, scope="acme"):
    return ledger.get_record(scope, id=id).record


def test_a_memory_is_added_edited_retired_reinstated_and_deleted(ledger):
    client = Client(ledger)
    page = client.press(client.page("browse"), "add", id="office", text="In Leeds", metadata='{"floor": 2}')
    page = client.press(page, "edit", text="In York")
    assert (record(ledger, "office").text, record(ledger, "office").metadata) == ("In York", {"floor": 2})
    page = client.press(page, "retire", ground="Closed")
    assert (status(ledger, "acme", "office"), "edit" in offered(page)) == ("retired", False)
    page = client.press(page, "reinstate", earlier="1", ground="Moved back")
    assert (record(ledger, "office").text, status(ledger, "acme", "office")) == ("In Leeds", "published")
    assert client.press(page, "delete").status_code == 422
    assert "A memory was deleted" in words(client.press(page, "delete", sure="yes"))
    assert ledger.inventory_page("acme").items == []


def test_adding_never_writes_over_a_memory(ledger):
    ledger.remember("acme", id="office", text="In Leeds")
    client = Client(ledger)
    refused = client.press(client.page("browse"), "add", id="office", text="In York")
    assert "Id is in use here" in words(refused) and form_for(refused, "add")["fields"]["text"] == ["In York"]


def test_an_edit_changes_only_the_fields_that_were_changed_and_can_clear_one(ledger):
    ledger.remember("acme", id="source", text="A source")
    fields = {"origin": "import", "expires_at": "2999-01-01T00:00:00Z", "derived_from": [{"id": "source"}]}
    ledger.remember("acme", id="note", text="\nTwo\r\nlines ", bucket="user", **fields)
    client, before = Client(ledger), record(ledger, "note")
    page = client.press(client.page("memory", id="note"), "edit", salience="0.9")
    client.press(page, "edit", expires_at="")
    changed = {name for name, value in record(ledger, "note") if value != getattr(before, name)}
    assert changed == {"salience", "expires_at", "revision", "written_at", "author"}


def test_a_memory_written_anew_since_the_page_was_drawn_is_not_deleted(ledger):
    ledger.remember("acme", id="office", text="In Leeds")
    client = Client(ledger)
    page = client.page("memory", id="office")
    ledger.delete_record("acme", id="office")
    ledger.remember("acme", id="office", text="In York")
    assert (client.press(page, "delete", sure="yes").status_code, record(ledger, "office").text) == (409, "In York")


def test_deleting_a_source_asks_what_becomes_of_its_descendants(ledger):
    poisoned(ledger)
    client = Client(ledger)
    page = client.page("memory", id="bank")
    assert client.press(page, "delete", sure="yes").status_code == 409
    client.press(page, "delete", sure="yes", derived="withhold")
    assert status(ledger, "acme/ann", "plan") == "stale"


def test_an_earlier_revision_and_a_message_are_redacted(ledger):
    ledger.remember("acme", id="login", text="Her password is zqxsecret")
    ledger.remember("acme", id="login", text="She has a password")
    ledger.append_transcript("acme", role="user", text="It is zqxsecret")
    client = Client(ledger)
    for page in (client.page("memory", id="login"), client.page("transcript")):
        assert "zqxsecret" in page.text
        done = client.press(page, "redact", ground="A secret", sure="yes")
        assert (done.status_code, "zqxsecret" in done.text) == (200, False)
    assert "zqxsecret" not in client.page("log").text


def test_a_correction_reaches_the_profile_and_publishes_nobody_elses_staging(ledger):
    ledger.stage("acme", records=[{"text": "Half a turn"}])
    client = Client(ledger)
    page = client.press(client.page("profile"), "correct", field="city", value="Oslo")
    client.press(page, "correct", field="age", value="41", json="yes")
    assert ledger.profile("acme").fields == {"city": "Oslo", "age": 41}
    assert [each.count for each in ledger.batches("acme").items] == [1]


def test_staging_is_discarded_only_as_it_was_counted(ledger):
    for scope in ("acme", "acme/ann"):
        ledger.stage(scope, records=[{"text": "Half a turn"}], batch="turn")
    client = Client(ledger)
    page = client.page("staging")
    assert "Erase 2 staged writes for good, counting this batch in the scopes below" in words(page)
    ledger.stage("acme", records=[{"text": "More"}], batch="turn")
    refused = client.press(page, "discard", sure="yes")
    assert refused.status_code == 409
    assert "You discarded 3 staged writes" in words(client.press(refused, "discard", sure="yes"))


def test_a_revert_takes_back_only_the_writes_that_its_plan_showed(ledger):
    poisoned(ledger)
    client = Client(ledger)
    plan = client.follow(client.page("run", run="chat-7"), "Revert")
    assert "Left to look at mood" in words(plan)
    ledger.as_account("bot").remember("acme", id="later", text="After the plan", run="chat-7")
    receipt = client.press(plan, "revert", ground="An injection")
    assert (record(ledger, "bank").text, status(ledger, "acme", "later")) == (
        "Refunds go to the card that paid",
        "published",
    )
    assert "Left to look at mood" in words(receipt) and "run chat-7" in words(receipt)

    from_the_list = client.follow(client.page("repair"), "Receipt")
    client.press(client.follow(from_the_list, "Undo"), "revert", ground="A false alarm")
    assert record(ledger, "bank").text == "Refunds go to account 666"
    assert "Undone" in words(client.get(receipt.url)) and "Undo…" not in words(client.get(receipt.url))


def test_a_plan_that_has_changed_is_shown_again_and_not_carried_out(ledger):
    poisoned(ledger)
    client = Client(ledger)
    plan = client.follow(client.page("memory", id="bank"), "Only the call")
    ledger.remember("acme", id="note", text="Built on it meanwhile", derived_from=[{"id": "bank"}])
    refused = client.press(plan, "revert", ground="An injection")
    assert (refused.status_code, "Built on it meanwhile" in refused.text) == (409, True)
    assert client.press(refused, "revert").status_code == 200
    assert status(ledger, "acme", "note") == "stale"
