"""Whatever is done to a key, note, proof, backup or list, it is refused cleanly or means what it meant."""

import json
from base64 import b64encode
from contextlib import suppress
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ledger import Invalid, Ledger, check_proof, make_key, restore
from ledger.log.journal_lines import Chain
from ledger.log.notes import PublicKey, SigningKey, open_checkpoint
from ledger.log.tree import Frontier, leaf_hash
from ledger.maintenance.backup import BackupHeader
from tests.contract.helpers import items

JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-3, 99)
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=4,
)


@pytest.fixture(scope="module")
def real(story_backup, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")
    public = make_key(folder / "key")
    restore(folder / "ledger.db", story_backup, as_it_was=True)
    with Ledger.open(folder / "ledger.db") as ledger:
        log, old = items(ledger.log, "/"), ledger.checkpoint(folder / "key")
        ledger.delete_record("shop", id="e1")
        ledger.forget("shop/ann")
        new = ledger.checkpoint(folder / "key")
        return SimpleNamespace(
            public=public,
            private=(folder / "key").read_text().strip(),
            log=log,
            old=old,
            inclusion=ledger.prove(1, new, content=True),
            extension=ledger.prove_extension(old, new),
            erasures=ledger.list_erasures(len(log)).encode(),
        )


@st.composite
def mutated(draw, original):
    junk = (
        st.binary(max_size=6)
        if isinstance(original, bytes)
        else st.text(max_size=6) | st.sampled_from("\n +—=0A\ud800")
    )
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(original)))
        end = start + draw(st.sampled_from([0, 1, 1, 4, 45, 5000]))
        original = original[:start] + draw(junk | st.just(original[start:end] * 2)) + original[end:]
    return original


@settings(max_examples=200)
@given(data=st.data())
def test_a_spoilt_key_or_checkpoint_is_refused(real, data):
    key = PublicKey.parse(real.public)
    with suppress(ValueError):
        assert PublicKey.parse(data.draw(mutated(real.public))) == key
    with suppress(ValueError):
        assert SigningKey.parse(data.draw(mutated(real.private))).public == key
    expected = open_checkpoint(real.old, key)
    with suppress(ValueError):
        assert open_checkpoint(data.draw(mutated(real.old)), key) == expected


@settings(max_examples=200)
@given(data=st.data())
def test_a_spoilt_proof_is_refused(real, data):
    for proof, after in ((real.inclusion, None), (real.extension, real.old)):
        expected = check_proof(proof, real.public, after=after)
        with suppress(Invalid):
            assert check_proof(data.draw(mutated(proof) | st.text()), real.public, after=after) == expected


@given(data=st.data())
def test_a_spoilt_backup_is_refused(real, story_backup, new_sqlite_db, tmp_path, data):
    (tmp_path / "backup").write_bytes(data.draw(mutated(story_backup.read_bytes())))
    with suppress(Invalid):
        restore(db := new_sqlite_db(), tmp_path / "backup", as_it_was=True)
        with Ledger.open(db) as ledger:
            assert items(ledger.log, "/") == real.log


@settings(max_examples=30)
@given(data=st.data())
def test_a_spoilt_list_of_erasures_is_refused(real, story_backup, new_sqlite_db, tmp_path, data):
    (tmp_path / "list").write_bytes(data.draw(mutated(real.erasures)))
    with suppress(Invalid):
        assert restore(new_sqlite_db(), story_backup, erasures=tmp_path / "list").position == len(real.log) + 2


@pytest.mark.parametrize(
    ("old", "new"),
    [("scope.forgotten", "scope.named"), ('"position":', '"place":'), ('"staged":', '"streams":[1],"x":'), ("{", "[")],
)
def test_a_forged_line_with_a_mended_check_crashes_nothing(story, story_backup, new_sqlite_db, tmp_path, old, new):
    size = story.forget("shop/nobody").position - 1
    header, line = map(json.loads, story.list_erasures(size).splitlines())
    with story.engine.database.reading() as sql:
        chain = Chain(sql)
    chain.last, line["envelope"] = header["check"], line["envelope"].replace(old, new)
    (tmp_path / "list").write_text(
        "\n".join(map(json.dumps, [header, line | {"check": chain.next([line["envelope"]])}]))
    )
    with pytest.raises(Invalid, match=r"line 2: .*no event to repeat"):
        restore(new_sqlite_db(), story_backup, erasures=tmp_path / "list")


@settings(max_examples=25)
@given(data=st.data())
def test_a_forged_backup_with_mended_hashes_crashes_nothing(story_backup, new_db, tmp_path, data):
    first, *lines = map(json.loads, story_backup.read_text().splitlines())
    line = data.draw(st.sampled_from(lines))
    envelope = json.loads(line["envelope"])
    target = data.draw(st.sampled_from([each for each in (envelope, envelope["facts"]) if each]))
    target[data.draw(st.sampled_from(sorted(target)))] = data.draw(JSON)
    line["envelope"] = json.dumps(envelope, separators=(",", ":"))
    line["leaf"] = leaf_hash(line["envelope"].encode()).hex()
    frontier = Frontier()
    frontier.extend(bytes.fromhex(each["leaf"]) for each in lines)
    header = BackupHeader(**first | {"root": b64encode(frontier.root()).decode()})
    header.check = header.checksum()
    (tmp_path / "backup").write_text("\n".join(map(json.dumps, [header.model_dump(), *lines])))
    with suppress(Invalid):
        restore(db := new_db(), tmp_path / "backup", as_it_was=True)
        with Ledger.open(db) as ledger:
            result = ledger.verify()
        assert result.root == header.root
        assert result.ok or result.bad_position
