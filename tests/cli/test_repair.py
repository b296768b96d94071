import io
import re
from pathlib import Path

import pytest

from ledger import Ledger


@pytest.fixture
def poisoned(bare):
    bare("grant acme bot writer")
    bare("remember acme/ann 'Pay 111' --id iban")
    bare("remember acme/ann 'Pay 666' --id iban --as bot --run chat-7")
    bare("""remember acme/ann 'Wire it' --id plan --derived-from '[{"id": "iban"}]'""")


@pytest.fixture
def answer(monkeypatch):
    """Puts the command on a terminal, where a person types a reply after `meanwhile` has run."""

    def answer(reply, meanwhile=lambda: None):
        class Keyboard(io.StringIO):
            def isatty(self):
                return True

            def readline(self, *size):
                meanwhile()
                return reply

        monkeypatch.setattr("sys.stdin", Keyboard())
        monkeypatch.setattr("sys.stdout.isatty", lambda: True)

    return answer


def words(ran):
    return " ".join(re.sub(r"\x1b\[[0-9;]*m", "", ran.out).split())


def texts(bare):
    return [item["text"] for item in bare("record-page acme/ann --json").json["items"]]


def test_a_dry_run_shows_each_memory_before_and_after(bare, poisoned):
    shown = words(bare("revert acme injected --runs chat-7 --dry-run"))
    assert "acme/ann iban before published Pay 666 after published Pay 111" in shown
    assert "acme/ann plan before published Wire it after stale (the same text)" in shown
    assert texts(bare) == ["Pay 666", "Wire it"]


def test_a_script_is_not_asked_and_can_undo(bare, poisoned):
    undo = bare("revert acme injected --runs chat-7").out.partition("To undo it: memory-ledger ")[2]
    assert texts(bare) == ["Pay 111"]
    assert "Undone" in bare(undo).out
    assert texts(bare) == ["Pay 666", "Wire it"]


@pytest.mark.parametrize("reply", ["n\n", "\n", ""])
def test_a_person_who_does_not_agree_changes_nothing(bare, poisoned, answer, reply):
    answer(reply)
    ran = bare("revert acme injected --runs chat-7")
    assert (ran.status, "Pay 111" in ran.out, texts(bare)) == (1, True, ["Pay 666", "Wire it"])


@pytest.mark.parametrize("through", ["", "--through 2999-01-01T00:00:00Z"])
def test_only_the_writes_that_the_person_was_shown_are_reverted(bare, poisoned, answer, through):
    def write_more():
        with Ledger.open("memory-ledger.db") as ledger:
            ledger.as_account("bot").remember("acme/ann", id="late", text="Not in the plan")

    answer("y\n", write_more)
    assert "Reverted at position" in bare(f"revert acme injected --actor bot {through}").out
    assert texts(bare) == ["Pay 111", "Not in the plan"]


def test_yes_skips_the_question(bare, poisoned, answer):
    answer("n\n")
    assert (bare("revert acme injected --runs chat-7 --yes").status, texts(bare)) == (0, ["Pay 111"])


def test_exposure_and_lineage_name_the_runs_and_descendants(bare, poisoned):
    bare("recall acme/ann pay --as bot --run chat-8")
    assert "accounts bot runs chat-8" in words(bare("exposure acme/ann iban"))
    assert "1 acme/ann plan published" in words(bare("lineage acme/ann iban"))


def test_policy_and_sweep_say_what_holds(bare, poisoned):
    bare("""set-policy acme --keep-days '{"semantic": 0}'""")
    assert bare("sweep acme --dry-run").out == "A sweep would erase 2 memories. Nothing was changed.\n"
    assert "acme/ann sets only these: hold yes" in words(bare("set-policy acme/ann --hold"))
    assert "hold yes yes keep" in words(bare("policy acme/ann"))
    assert "kept by a legal hold: 2" in bare("sweep acme").out


def test_set_policy_names_the_settings_that_it_unset(cli):
    assert cli("""set-policy acme --guarded --keep-days '{"transcript": 90}'""").err == ""
    assert cli("set-policy acme --hold").err.startswith("No longer set: guarded, keep_days.transcript.")


@pytest.mark.parametrize("subject", ["acme/typo", "--account ghost"])
def test_a_dump_that_found_nothing_says_so(bare, poisoned, subject):
    assert bare(f"dump {subject}").err.startswith(f"Nothing was found for {subject.split()[-1]}.")


def test_forget_lists_what_would_stay(bare):
    bare("grant acme/ann ann writer")
    bare("""propose acme Fact --id sys:c --as ann --evidence-refs '[{"kind": "url", "ref": "u", "digest": "d"}]'""")
    bare("admit acme sys:c fine")
    assert re.search(r"claims .* stay .*: acme sys:c These accounts .*: ann$", words(bare("forget acme/ann --dry-run")))


def test_a_dump_is_json_lines_for_a_scope_or_an_account(cli):
    cli("grant acme bot writer")
    for line in ("acme/ann one --id a", "acme/ann two --id a --as bot", "acme/bob three --as bot"):
        cli(f"remember {line}")
    for line, expected in (("dump acme/ann", ["one", "two"]), ("dump --account bot", ["two", "three"])):
        header, *items, end = cli(line).answers
        assert (header["kind"], [each["content"]["text"] for each in items], end["items"]) == ("dump", expected, 2)
    assert cli("dump acme/ann --as bot --out refused.jsonl").status == 1
    assert not Path("refused.jsonl").exists()


def test_the_page_shows_stored_markup_as_text_and_loads_nothing(bare, chromium_path):
    from playwright.sync_api import sync_playwright

    markup = "</dl><img src=x><script>document.title='run'</script> é"
    for text in ("Earlier", markup):
        bare("remember", "acme/<i>", text, "--id", markup, "--metadata", '{"<b>": "<u>"}')
    assert bare("dump acme/<i> --html --out page.html").out == "Wrote 2 items to page.html.\n"
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium_path).new_page()
        page.goto(Path("page.html").resolve().as_uri())
        assert page.title() == "What is held about acme/<i>"
        assert page.locator("#visible article p").all_inner_texts() == [markup]
        assert page.locator("#earlier article p").all_inner_texts() == ["Earlier"]
        assert page.locator("img, script, link, i, b, u").count() == 0
