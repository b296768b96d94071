"""C2SP signed notes with Ed25519 keys, and the checkpoints that they carry. Bad input raises ValueError.

Keys are spelt as Go's `sumdb/note` spells them, so other transparency-log tools can use them.
"""

import re
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Self

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from ledger.log.tree_head import TreeHead, decode_base64, decode_count, decode_hash, encode_hash

MAX_NOTE_CHARACTERS = 2**20
MAX_SIGNATURES = 100
PRIVATE_PREFIX = "PRIVATE+KEY+"

_ED25519 = b"\x01"
_KEY_SIZE = 32
_SIGNATURE_LINE = re.compile(r"— ([^\s+]+) (\S+)")
_CONTROL_CHARACTER = re.compile(r"[\x00-\x09\x0b-\x1f\ud800-\udfff]")


def _split_key(text: str) -> tuple[str, str, bytes]:
    if (parts := re.fullmatch(r"([^\s+]+)\+([0-9a-fA-F]{8})\+(\S+)", text)) is None:
        raise ValueError("a key has the form NAME+ID+BASE64")
    data = decode_base64(parts[3], "the key")
    if data[:1] != _ED25519 or len(data) != 1 + _KEY_SIZE:
        raise ValueError("the key is not an Ed25519 key")
    return parts[1], parts[2].lower(), data[1:]


@dataclass(frozen=True)
class PublicKey:
    name: str
    data: bytes

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[^\s+]{1,200}", self.name) or not self.name.isprintable():
            raise ValueError("a key's name has 1 to 200 printable characters, and no space or +")

    @classmethod
    def parse(cls, text: str) -> Self:
        name, id, data = _split_key(text)
        key = cls(name, data)
        key.expect(id)
        return key

    @property
    def id(self) -> bytes:
        return sha256(self.name.encode() + b"\n" + _ED25519 + self.data).digest()[:4]

    def expect(self, id: str) -> None:
        if id != self.id.hex():
            raise ValueError("the key does not match its own id, so it is mistyped or damaged")

    def __str__(self) -> str:
        return f"{self.name}+{self.id.hex()}+{encode_hash(_ED25519 + self.data)}"


@dataclass(frozen=True)
class SigningKey:
    name: str
    seed: bytes = field(repr=False)

    @classmethod
    def parse(cls, text: str) -> Self:
        if not text.startswith(PRIVATE_PREFIX):
            raise ValueError(f"a signing key begins with {PRIVATE_PREFIX}; a public key cannot sign")
        name, id, seed = _split_key(text.removeprefix(PRIVATE_PREFIX))
        key = cls(name, seed)
        key.public.expect(id)
        return key

    @property
    def public(self) -> PublicKey:
        return PublicKey(self.name, Ed25519PrivateKey.from_private_bytes(self.seed).public_key().public_bytes_raw())

    def reveal(self) -> str:
        return f"{PRIVATE_PREFIX}{self.name}+{self.public.id.hex()}+{encode_hash(_ED25519 + self.seed)}"

    def sign(self, text: str) -> str:
        signature = Ed25519PrivateKey.from_private_bytes(self.seed).sign(text.encode())
        return f"{text}\n— {self.name} {encode_hash(self.public.id + signature)}\n"


def split_note(note: str) -> tuple[str, list[tuple[str, bytes]]]:
    """A note's text, which is not yet to be trusted, and its (key name, signature) pairs."""
    if len(note) > MAX_NOTE_CHARACTERS:
        raise ValueError(f"a signed note has at most {MAX_NOTE_CHARACTERS:,} characters")
    if _CONTROL_CHARACTER.search(note):
        raise ValueError("a signed note holds no control character")
    text, gap, block = note.rpartition("\n\n")
    lines = [_SIGNATURE_LINE.fullmatch(line) for line in block.split("\n", MAX_SIGNATURES)[:-1]]
    if not (gap and block.endswith("\n") and all(lines)):
        raise ValueError("a signed note is its text, one blank line, then lines of the form `— NAME SIGNATURE`")
    if block.count("\n") > MAX_SIGNATURES:
        raise ValueError(f"a signed note has at most {MAX_SIGNATURES} signatures")
    return text + "\n", [(line[1], decode_base64(line[2], "a signature")) for line in lines if line]


def open_note(note: str, key: PublicKey) -> str:
    """The text, if the key signed it. Other keys' signatures, such as a witness's, are ignored."""
    text, signatures = split_note(note)
    own = [signature[4:] for name, signature in signatures if (name, signature[:4]) == (key.name, key.id)]
    if not own:
        raise ValueError(f"it is not signed by the key {key.name}+{key.id.hex()}")
    try:
        for signature in own:
            Ed25519PublicKey.from_public_bytes(key.data).verify(signature, text.encode())
    except InvalidSignature:
        raise ValueError("its signature does not match its text, so one of them was changed") from None
    return text


def sign_checkpoint(tree: TreeHead, key: SigningKey) -> str:
    return key.sign(f"{key.name}\n{tree.size}\n{encode_hash(tree.root)}\n")


def open_checkpoint(note: str, key: PublicKey | None) -> TreeHead:
    """With no key, the signature goes unchecked: that suits only a prover, whose proof the receiver checks."""
    lines = (open_note(note, key) if key else split_note(note)[0]).split("\n")[:-1]
    if len(lines) < 3 or not all(lines):
        raise ValueError("a checkpoint begins with three lines: its origin, its size and its root")
    if key and lines[0] != key.name:
        raise ValueError(f"its origin is not {key.name}, the name of the key")
    return TreeHead(decode_count(lines[1], "its size"), decode_hash(lines[2], "its root"))
