import doctest
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "recall.md"


def test_the_manuals_examples_give_what_it_shows(ledger):
    outcome = doctest.testfile(str(PAGE), module_relative=False, globs={"ledger": ledger}, encoding="utf-8")
    assert outcome.attempted
    assert not outcome.failed
