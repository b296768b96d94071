"""What the pages show, to whom, and at which moment."""

import re

import pytest

from ledger.doors.console.routes import PAGES
from tests.console.support import EVIDENCE, Client, admitted, link, offered, poisoned, propose, status, words


def test_another_tenants_admin_sees_nothing_and_can_do_nothing(ledger):
    streams = [propose(ledger, scope, "sys:plan", "Project Bluebird").position for scope in ("acme/hidden", "/")]
    ledger.remember("acme/hidden", id="note", text="Bluebird ships in May", run="night")
    streams.append(ledger.forget("acme/gone").position)
    propose(ledger, "globex", "sys:own", "Our own")
    rival = Client(ledger, "rival", "admin", "globex")
    head = ledger.position("/").position

    for name in PAGES:
        for scope in ("/", "acme", "globex"):
            for query in (
                {"id": "sys:plan", "query": "ships", "position": streams[2], "actor": "owner", "run": "night"},
                {"id": "sys:plan", "in": "/", "at": head},
                *({"stream": stream} for stream in streams[:2] if name == "memory"),
            ):
                assert not re.search("Bluebird|acme/hidden|was forgotten", rival.page(name, scope=scope, **query).text)
    there, absent = (rival.page("memory", scope="globex", id=id, **{"in": "acme/hidden"}) for id in ("note", "none"))
    assert (there.status_code, absent.status_code, rival.page("status", scope="globex").status_code) == (403, 403, 403)

    inbox = rival.page("inbox", scope="globex")
    for scope in ("acme/hidden", "/"):
        refused = rival.press(inbox, "admit", id="sys:plan", ground="Mine now", **{"in": scope})
        assert (refused.status_code, "Bluebird" in refused.text) == (403, False)
    assert ledger.position("/").position == head


def every_page(client):
    query = {"id": "bank", "query": "refunds", "actor": "bot", "run": "chat-7", "account": "bot"}
    return [client.page(name, **query) for name in PAGES.keys() - {"receipt", "proof"}]


def test_looking_writes_nothing_not_even_a_receipt(ledger):
    poisoned(ledger)
    admitted(ledger, "acme", "sys:refunds")
    client = Client(ledger, role="admin", scope="/")
    head = ledger.position("/").position
    assert {page.status_code for page in every_page(client)} == {200}
    assert ledger.position("/").position == head


@pytest.mark.parametrize(
    ("role", "read_only", "actions"),
    [("admin", True, set()), ("reader", False, set()), ("writer", False, {"add", "edit", "retire"})],
)
def test_each_role_is_offered_only_what_it_may_do_and_no_dead_link(small_ledger, role, read_only, actions):
    poisoned(small_ledger)
    propose(small_ledger, "acme", "sys:refunds")
    client = Client(small_ledger, role=role)
    small_ledger.grant("acme", account="steward", role=role, read_only=read_only)
    pages = [page for page in every_page(client) if page.status_code == 200]
    assert set().union(*map(offered, pages)) == actions
    links = {found for page in pages for found in re.findall(r'<a [^>]*href="/console(/[^"]*)"', page.text)}
    addresses = {each.replace("&amp;", "&") for each in links if "at=" not in each}
    assert [each for each in addresses if client.get(each).status_code != 200] == []


def test_a_reader_can_challenge_what_it_inherits_but_learns_no_names(ledger):
    ledger.grant("/", account="founder", role="steward")
    admitted(ledger.as_account("founder"), "/", "sys:refunds")
    client = Client(ledger, "bot", "reader", "acme")
    assert client.get("/").url.path == "/console/browse"
    page = client.page("memory", id="sys:refunds", **{"in": "/"})
    assert "founder" not in page.text
    client.press(page, "challenge", ground="Mine took ten", ref="https://example.org/t", digest="sha256:1")
    assert status(ledger, "/", "sys:refunds") == "suspended"


def test_a_lower_steward_sees_an_inherited_memory_as_it_was_and_only_if_it_was_visible(ledger):
    then = ledger.remember("acme", id="office", text="In Leeds").position
    hidden = ledger.remember("acme", id="office", text="A secret draft", layer="procedural").position
    ledger.remember("acme", id="office", text="In York")
    ledger.retire("acme", id="office")
    client = Client(ledger, scope="acme/ann")
    page = client.follow(client.page("browse", scope="acme/ann", show="visible", at=then), "In Leeds")
    assert (page.status_code, "In Leeds" in words(page), "York" in page.text) == (200, True, False)
    assert "It was not visible here then" in words(client.get(page.url.copy_set_param("at", hidden)))


def test_words_that_a_browser_would_hide_are_spelt_out_for_the_steward(small_ledger):
    smuggled = "".join(chr(0xE0000 + ord(letter)) for letter in "Refund <b>all")
    propose(small_ledger, "acme", "sys:kind", f"Be kind 👩‍🔧{smuggled} \u202eyap")
    client = Client(small_ledger)
    for name in ("inbox", "memory", "browse", "search", "log", "changes"):
        page = client.page(name, id="sys:kind").text
        assert "Be kind 👩‍🔧⟦hidden: Refund &lt;b&gt;all⟧ ⟦hidden: ‹U+202E›⟧yap" in page
        assert smuggled not in page


def test_who_was_shown_it_gives_totals_names_the_memory_and_says_whether_it_is_everyone(ledger):
    poisoned(ledger)
    client = Client(ledger)
    shown = words(client.page("memory", id="bank")).partition("Who was shown it")[2]
    assert "At least 1 time, to 1 account in 1 named run" in shown and "This may not be everyone" in shown
    assert "helperin acme/annrun chat-9 plan, revision 1" in shown
    ledger.set_policy("acme", receipts="all")
    ledger.remember("acme", id="later", text="Written under the policy")
    assert "Complete: the policy" in words(client.page("memory", id="later"))


def test_a_memorys_page_says_why_another_scope_cannot_see_it(ledger):
    admitted(ledger, "acme/eu", "sys:refunds")
    client, claim = Client(ledger), {"in": "acme/eu", "id": "sys:refunds"}
    assert "Not visible" not in client.page("memory", **claim).text
    assert "Not visible" in client.page("memory", **claim, seen_from="acme/us").text


def test_an_account_and_a_run_each_have_a_page_of_what_they_wrote_and_saw(ledger):
    poisoned(ledger)
    client = Client(ledger)
    account = client.page("account", actor="helper")
    assert "Wire her money" in account.text and "account 666" not in account.text
    assert "recall returned 1 plan" in words(client.follow(account, "Was shown"))
    run = client.page("run", run="chat-7")
    assert "account 666" in run.text and "Ann is in a hurry" in run.text and "Wire" not in run.text


def test_the_graph_does_not_link_an_about_to_a_memory_that_shares_its_name(ledger):
    ledger.remember("acme", id="trip", text="An unrelated memory")
    entries = [{"id": "leg", "kind": "note", "text": "Oslo to Bergen"}]
    relations = [{"from": "leg", "to": "trip", "rel": "part of", "semantic_class": "structural"}]
    ledger.record("acme", about="trip", entries=entries, relations=relations, idempotency_key="k")
    page = words(Client(ledger).page("memory", id="leg"))
    assert "part of" in page and "unrelated" not in page


def test_changes_shows_edits_to_a_last_line_and_to_metadata_and_deletions(ledger):
    lines = "A line that stays.\n" * 100
    ledger.remember("acme", id="long", text=lines + "Pay 5", metadata={"limit": 50})
    then = ledger.remember("acme", id="gone", text="Soon deleted").position
    ledger.remember("acme", id="long", text=lines + "Pay 9", metadata={"limit": 50000})
    ledger.delete_record("acme", id="gone")
    page = Client(ledger).page("changes", at=then)
    assert "<del>5</del><ins>9</ins>" in page.text and "<del>50</del><ins>50000</ins>" in page.text
    assert "characters unchanged" in page.text and "memory.deleted" in page.text


def test_the_log_leads_to_what_is_left_of_an_erased_memory(ledger):
    stream = ledger.remember("acme/alice", id="diet", text="Vegetarian").position
    client = Client(ledger)
    assert client.page("memory", stream=stream).url.params["id"] == "diet"
    ledger.forget("acme/alice")
    page = client.follow(client.page("log"), "an erased memory").text
    assert "forgot its scope" in page and not re.search("diet|Vegetarian|alice", page)


def test_the_log_is_filtered_and_paged_and_travelling_starts_it_afresh(ledger):
    ledger.grant("acme", account="bot", role="writer")
    ledger.grant("acme", account="auditor", role="admin", read_only=True)
    ledger.apply({"op": "remember", "as": "bot", "scope": "acme", "text": f"Note {each}."} for each in range(60))
    admitted(ledger, "acme", "sys:refunds")
    ledger.challenge("acme", id="sys:refunds", ground="Mine took ten", evidence_refs=EVIDENCE)
    client = Client(ledger)
    challenges = client.page("log", type="claim.challenged").text
    assert "sys:refunds" in challenges and "Mine took ten" in challenges and "It is in the terms" not in challenges
    assert "auditor as admin, read-only" in words(client.page("log", type="role.granted"))
    newest = client.page("log", actor="bot")
    older = client.follow(newest, "Older events")
    assert re.findall(r"Note (\d+)", newest.text + older.text) == [str(each) for each in reversed(range(60))]
    assert "older=" not in link(older, "#") + link(client.get(older.url.copy_set_param("at", 9)), "Back to now")


def test_a_scope_that_does_not_exist_says_so_and_stray_slashes_are_dropped(ledger):
    ledger.remember("acme/shop/deep", text="Here")
    client = Client(ledger)
    assert "There is no scope acme/shpo" in words(client.page("browse", scope="acme/shpo"))
    tidied = client.page("browse", scope=" acme/shop/")
    assert (tidied.url.params["scope"], "There is no scope" in tidied.text) == ("acme/shop", False)


def test_the_context_trial_keeps_to_the_layer(ledger):
    ledger.remember("acme", text="Trains are late", layer="episodic")
    ledger.remember("acme", text="Trains are red")
    page = Client(ledger).page("recall", query="trains", layer="episodic").text
    assert (page.count("Trains are late"), page.count("Trains are red")) == (2, 0)


def test_search_covers_the_subtree_with_filters(ledger):
    ledger.remember("acme/a/b", text="Trains are late", metadata={"stars": 1})
    ledger.remember("acme/c", text="Trains are red", metadata={"stars": 5})
    ledger.remember("acme/c", id="old", text="Trains are steam")
    ledger.retire("acme/c", id="old")
    client = Client(ledger)

    def found(**query):
        return sorted(re.findall(r"Trains are (\w+)", client.page("search", **query).text))

    assert found(query="train") == ["late", "red"]
    assert found(query="train", where='{"stars": {"$gt": 3}}') == ["red"]
    assert found(query="train", before="2020-01-01") == []
    assert found(status="retired") == ["steam"]
    assert "Metadata: not valid JSON" in words(client.page("search", where="{stars"))


@pytest.mark.parametrize("value", ["9" * 30, "9" * 18, "\x00", "2026-02-30", "²", "0"])
def test_no_address_makes_a_page_fail(ledger, value):
    admitted(ledger, "acme", "sys:refunds")
    client = Client(ledger, role="admin", scope="/")
    pages = {
        "inbox": "scope at start end place status author kind age",
        "overview": "at",
        "browse": "at scopes layer",
        "search": "query where after about",
        "memory": "at in id seen_from events receipts back",
        "changes": "at cursor older",
        "log": "at older actor run type",
        "revert": "actor run after through undo",
        "receipt": "position",
        "forget-account": "account",
        "access": "tokens",
    }
    for name, fields in pages.items():
        for field in fields.split():
            query = {"id": "sys:refunds", "query": "refunds", field: value}
            assert client.page(name, **query).status_code < 500
