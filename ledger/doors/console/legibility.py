"""Stored text and names, shown so that nothing in them is hidden and no two names look the same."""

import re
import unicodedata
import zlib

import regex

# Joiners, direction marks and the common variation selectors are left alone: ordinary writing and emoji need them.
_HIDDEN_IN_TEXT = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2060-\u206f\ufeff\U000e0000-\U000e01ef]+"
)
_INVISIBLE = r"[\p{Default_Ignorable_Code_Point}\p{Cf}\p{Cc}\u2800]"
_HIDDEN_IN_NAME = regex.compile(rf"{_INVISIBLE}|[^\S ]")
_UNCOUNTABLE_SPACES = re.compile(r"^ +| {2,}| +$")
_LOOK_ALIKE_SCRIPTS = [regex.compile(rf"\p{{{script}}}") for script in ("Latin", "Cyrillic", "Greek")]
_LONGEST_NAME = 200


def _code_point(character: str) -> str:
    return f"‹U+{ord(character):04X}›"


def _spell_out(run: re.Match[str]) -> str:
    """Tag characters mirror ASCII, and a model reads them as ASCII."""
    spelt = (chr(ord(each) - 0xE0000) if 0xE0020 <= ord(each) < 0xE007F else _code_point(each) for each in run[0])
    return f"⟦hidden: {''.join(spelt)}⟧"


def legible(text: str) -> str:
    """Spell out what a browser would hide or reorder, so that a steward judges the text that an agent will get."""
    return _HIDDEN_IN_TEXT.sub(_spell_out, text)


def clip(text: str, most: int) -> str:
    """Shorten a text to one line of about `most` characters."""
    line = " ".join(legible(text[: 4 * most]).split())
    return line if len(line) <= most and len(text) <= 4 * most else line[:most].rstrip() + "…"


def _mark_foreign_letters(word: re.Match[str]) -> str:
    """In a word of mixed scripts, follow each letter of the rarer ones with its code point."""
    letters = sorted((script.findall(word[0]) for script in _LOOK_ALIKE_SCRIPTS), key=len, reverse=True)
    foreign = {letter for found in letters[1:] for letter in found}
    return "".join(each + _code_point(each) if each in foreign else each for each in word[0])


def distinct(name: str, most: int = _LONGEST_NAME) -> str:
    """Show a scope, id or account with its invisible characters, repeated spaces and look-alike letters marked.

    A long name loses its middle and gains a checksum.
    """
    shown = _UNCOUNTABLE_SPACES.sub(lambda spaces: "␣" * len(spaces[0]), name)
    if not (shown.isascii() and shown.isprintable()):
        shown = re.sub(r"\w+", _mark_foreign_letters, shown)
        shown = _HIDDEN_IN_NAME.sub(lambda hidden: _code_point(hidden[0]), shown)
    if len(shown) <= most:
        return shown
    return f"{shown[: most // 2]}…{shown[-most // 2 :]} ‹{zlib.crc32(name.encode()):08x}›"


def typeable(name: str) -> str:
    """Reduce a name to what a person can see and type: single plain spaces, and no invisible characters."""
    return " ".join(unicodedata.normalize("NFC", regex.sub(_INVISIBLE, "", name)).split())
