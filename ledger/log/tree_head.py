"""The size and root of a tree, and how hashes and counts are written as text."""

import re
from base64 import b64decode, b64encode
from typing import NamedTuple

from ledger.log.tree import HASH_SIZE


class TreeHead(NamedTuple):
    size: int
    root: bytes


def encode_hash(data: bytes) -> str:
    return b64encode(data).decode()


def decode_base64(text: str, what: str) -> bytes:
    """Only the one canonical spelling is accepted. Raises ValueError."""
    try:
        if encode_hash(data := b64decode(text, validate=True)) == text:
            return data
    except ValueError:
        pass
    raise ValueError(f"{what} is not base64")


def decode_hash(text: str, what: str) -> bytes:
    if len(data := decode_base64(text, what)) != HASH_SIZE:
        raise ValueError(f"{what} is not a SHA-256 hash")
    return data


def decode_count(text: str, what: str) -> int:
    if not re.fullmatch(r"0|[1-9][0-9]{0,17}", text):
        raise ValueError(f"{what} is not a whole number")
    return int(text)
