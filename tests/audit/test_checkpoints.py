"""Keys, checkpoints, and proofs as text."""

from base64 import b64decode, b64encode
from hashlib import sha256

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from ledger import Conflict, Forgotten, Invalid, Ledger, check_proof, make_key
from ledger.log.notes import SigningKey
from tests.audit.samples import position_of
from tests.audit.tampering import rewrite
from tests.contract.helpers import head, items


def test_a_key_is_private_and_never_replaced(tmp_path):
    path = tmp_path / "key"
    public = make_key(path)
    assert path.stat().st_mode & 0o777 == 0o600
    secret = path.read_text()
    assert secret.split("+", 4)[4].strip() not in public
    with pytest.raises(Conflict):
        make_key(path)
    assert (path.read_text(), list(tmp_path.iterdir())) == (secret, [path])


@pytest.mark.parametrize("name", ["", "a b", "a+b", "a\x1b[2J", "a" * 201])
def test_a_name_that_a_note_cannot_carry_is_refused(tmp_path, name):
    with pytest.raises(Invalid, match="name"):
        make_key(tmp_path / "key", name)
    assert not list(tmp_path.iterdir())


def test_a_key_that_others_can_read_does_not_sign(ledger, key):
    key.chmod(0o644)
    with pytest.raises(Invalid, match="chmod 600"):
        ledger.checkpoint(key)


def test_a_checkpoint_is_a_signed_note_that_needs_none_of_our_code(story, tmp_path):
    name, id, data = make_key(tmp_path / "key", "example.org/log").split("+", 2)
    text, signature = story.checkpoint(tmp_path / "key").split("\n\n")
    assert text == f"example.org/log\n{head(story)}\n{story.verify().root}"
    dash, signer, encoded = signature.removesuffix("\n").split(" ")
    assert (dash, signer, b64decode(data)[0]) == ("—", name, 1)
    assert b64decode(encoded)[:4] == bytes.fromhex(id) == sha256(f"{name}\n".encode() + b64decode(data)).digest()[:4]
    Ed25519PublicKey.from_public_bytes(b64decode(data)[1:]).verify(b64decode(encoded)[4:], f"{text}\n".encode())


def test_a_witnesss_signature_is_ignored_and_anothers_key_is_refused(story, key, tmp_path):
    checkpoint = story.checkpoint(key)
    witnessed = checkpoint + SigningKey("witness", bytes(32)).sign("x\n").splitlines(keepends=True)[-1]
    assert story.verify(checkpoint=witnessed, key=key).ok
    with pytest.raises(Invalid, match="not signed by"):
        story.verify(checkpoint=checkpoint, key=make_key(tmp_path / "other", "example.org/test"))
    with pytest.raises(Invalid, match="signature does not match"):
        story.verify(checkpoint=checkpoint.replace(f"\n{head(story)}\n", "\n1\n"), key=key)


def test_a_rewritten_log_is_neither_signed_nor_proved(story, key):
    earlier = story.checkpoint(key)
    story.remember("shop", text="More")
    assert story.checkpoint(key, after=earlier) == story.checkpoint(key)
    rewrite(story, position_of(story, "claim.rejected"), actor="owner")
    for attempt in (
        lambda: story.checkpoint(key, after=earlier),
        lambda: story.prove(1, earlier),
        lambda: story.prove_extension(earlier, story.checkpoint(key)),
    ):
        with pytest.raises(Conflict, match="rewritten"):
            attempt()


def test_every_event_is_proved_against_an_older_checkpoint_without_its_content(story, key):
    checkpoint, events = story.checkpoint(key), items(story.log, "/")
    story.remember("shop", text="More")
    for event in events:
        proven = check_proof(story.prove(event.position, checkpoint), key)
        assert (proven.size, proven.content) == (len(events), None)
        assert (proven.envelope["type"], proven.envelope["commitment"]) == (event.type, event.commitment)
    for position in (0, len(events) + 1):
        with pytest.raises(Invalid, match="position"):
            story.prove(position, checkpoint)


def test_content_is_disclosed_on_request_and_cannot_be_swapped(story, key):
    position, checkpoint = position_of(story, "memory.written"), story.checkpoint(key)
    proof = story.prove(position, checkpoint, content=True)
    assert check_proof(proof, key).content["text"] == "Ann is vegetarian"
    extra = proof.splitlines()[1].removeprefix("extra ")
    with pytest.raises(Invalid, match="commitment"):
        check_proof(proof.replace(extra, b64encode(b64decode(extra).replace(b"Ann", b"Bob")).decode()), key)
    story.forget("shop")
    with pytest.raises(Forgotten):
        story.prove(position, checkpoint, content=True)
    assert check_proof(story.prove(position, checkpoint), key).envelope["position"] == position


def test_each_checkpoint_is_proved_to_extend_each_earlier_one(ledger, key):
    checkpoints = []
    for _ in range(8):
        ledger.remember("shop", text="More")
        checkpoints.append(ledger.checkpoint(key))
    for index, earlier in enumerate(checkpoints):
        for later in checkpoints[index:]:
            assert check_proof(ledger.prove_extension(earlier, later), key, after=earlier).extends == index + 2
    proof = ledger.prove_extension(checkpoints[1], checkpoints[5])
    for wrong in (None, checkpoints[2]):
        with pytest.raises(Invalid, match="earlier checkpoint"):
            check_proof(proof, key, after=wrong)
    with pytest.raises(Invalid, match="says nothing"):
        check_proof(ledger.prove(1, checkpoints[5]), key, after=checkpoints[1])


def test_a_fork_signed_with_the_same_key_is_no_extension(new_sqlite_db, key):
    with Ledger.open(new_sqlite_db()) as real, Ledger.open(new_sqlite_db()) as fork:
        for ledger in (real, fork):
            ledger.remember("shop", text="One")
        seen, own = real.checkpoint(key), fork.checkpoint(key)
        fork.remember("shop", text="Two")
        with pytest.raises(Invalid, match="does not show"):
            check_proof(fork.prove_extension(own, fork.checkpoint(key)), key, after=seen)


def test_files_that_passed_through_windows_or_mail_still_check(story, key):
    def mangled(text):
        return "\ufeff\r\n" + text.replace("\n", " \r\n").rstrip()

    proof = story.prove(3, mangled(story.checkpoint(key)))
    key.write_text(mangled(key.read_text()))
    assert check_proof(mangled(proof), key) == check_proof(proof, key)
    assert story.verify(checkpoint=mangled(story.checkpoint(key)), key=key).ok
