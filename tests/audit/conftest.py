import pytest

from ledger import Ledger, make_key, restore
from tests.audit.samples import every_event


@pytest.fixture(scope="session")
def story_backup(tmp_path_factory):
    folder = tmp_path_factory.mktemp("story")
    with Ledger.open(folder / "story.db") as ledger:
        every_event(ledger)
        ledger.backup(folder / "story.jsonl")
    return folder / "story.jsonl"


@pytest.fixture
def story(db, story_backup):
    """A ledger with every type of event, on each database."""
    restore(db, story_backup, as_it_was=True)
    with Ledger.open(db) as ledger:
        yield ledger


@pytest.fixture
def key(tmp_path):
    """The file of a signing key, which serves as the public key too."""
    make_key(tmp_path / "ledger.key", "example.org/test")
    return tmp_path / "ledger.key"
