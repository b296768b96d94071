"""Reads a Markdown file, or a folder of them. A note is one memory, or one for each section if it has several."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson
import yaml
from markdown_it import MarkdownIt

from ledger.domain.errors import Invalid
from ledger.maintenance.importing.source import Json, Row, Source, memory

_SUFFIXES = {".md", ".markdown", ".mdc"}
_MOST_BYTES = 16 * 2**20
_MOST_BRACKETS = 64
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n((?:.*\n)*?)(?:---|\.\.\.)[ \t]*(?:\n|\Z)")
_TIME_FIELDS = ("occurred_at", "created", "created_at", "date")
_BLOCKS = MarkdownIt("commonmark").disable("inline")


class _Loader(yaml.SafeLoader):
    """Keeps dates and times such as 12:30 as they were written, and `no` as a word."""

    yaml_implicit_resolvers = {
        first: [
            (tag, form)
            for tag, form in resolvers
            if not tag.endswith("timestamp") and (first in ("t", "T", "f", "F") or not tag.endswith("bool"))
        ]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        # YAML 1.1 reads 12:30 as a number in base 60.
        if node.tag.endswith((":int", ":float")) and ":" in node.value:
            return node.value
        return super().construct_object(node, deep)


def read(source: Source) -> Iterator[Row]:
    root = source.path
    files = sorted(_notes_in(root)) if root.is_dir() else [root]
    if not files:
        raise Invalid(f"{source.location} holds no Markdown file", "source")
    for done, file in enumerate(files):
        source.progress(done, len(files))
        name = file.relative_to(root).as_posix() if file != root else file.name
        try:
            if file.stat().st_size > _MOST_BYTES:
                raise Invalid("a note is at most 16 MiB")
            yield from _note(source, name, file.read_text(encoding=source.encoding))
        except UnicodeError:
            yield name, source.undecodable()
        except (Invalid, OSError) as error:
            yield name, error if isinstance(error, Invalid) else Invalid(error.strerror or str(error))


def _notes_in(folder: Path) -> Iterator[Path]:
    """Links are not followed, so that only what lies in the folder is read."""
    for path in folder.iterdir():
        if path.is_symlink() or path.name in (".git", ".trash", ".venv", "node_modules"):
            continue
        if path.is_dir():
            yield from _notes_in(path)
        elif path.suffix.lower() in _SUFFIXES and not path.name.startswith("._"):
            yield path


def _note(source: Source, name: str, text: str) -> Iterator[Row]:
    metadata, start = _front_matter(text)
    occurred_at = None
    for given in [*map(metadata.get, _TIME_FIELDS), *re.findall(r"\d{4}-\d\d-\d\d", Path(name).name)]:
        # A value that is no time is still kept, as metadata.
        with suppress(Invalid):
            occurred_at = occurred_at or source.time(given, "date")
    sections = list(_sections(text[start:])) or [(0, "", text.strip())]
    id, lines_before = str(metadata.get("id") or name), text.count("\n", 0, start)
    slugs: Counter[str] = Counter()
    for index, (line, heading, body) in enumerate(sections):
        slugs[slug := "-".join(re.findall(r"\w+", heading.lower()))[:100]] += 1
        # The first section keeps its id when the note grows a second.
        suffix = f"#{slug}" + (f"~{slugs[slug]}" if slugs[slug] > 1 else "") if index else ""
        request = memory(source.scope, id + suffix, body, metadata, origin="markdown", occurred_at=occurred_at)
        yield f"{name}, line {lines_before + line + 1}", request if body else None


def _front_matter(text: str) -> tuple[Json, int]:
    """Return the fields, and where the note begins. Front matter that is broken stays in the note, as text."""
    if found := _FRONT_MATTER.match(text):
        # PyYAML lets out whatever converting a value raises, such as KeyError for `!!bool maybe`.
        with suppress(Exception):
            if _is_cheap_to_load(found[1]):
                fields: Any = yaml.load(found[1], _Loader) if found[1].strip() else {}
                if isinstance(fields, dict):
                    return orjson.loads(orjson.dumps(fields, option=orjson.OPT_NON_STR_KEYS)), found.end()
    return {}, 0


def _is_cheap_to_load(front_matter: str) -> bool:
    """Aliases can make a few lines expand to gigabytes, and each open bracket slows every token inside it."""
    depth = 0
    for token in yaml.scan(front_matter):
        depth += isinstance(token, yaml.FlowSequenceStartToken | yaml.FlowMappingStartToken)
        depth -= isinstance(token, yaml.FlowSequenceEndToken | yaml.FlowMappingEndToken)
        if isinstance(token, yaml.AliasToken) or depth > _MOST_BRACKETS:
            return False
    return True


def _sections(text: str) -> Iterator[tuple[int, str, str]]:
    """Yield each section's first line, heading and text. A heading with nothing under it joins the next section."""
    lines, tokens = text.split("\n"), _BLOCKS.parse(text)
    start, heading, has_body = 0, "", False
    for index, token in enumerate(tokens):
        if token.level or not token.map:
            continue
        if token.type != "heading_open":
            has_body = has_body or token.type != "hr"
            continue
        if has_body:
            yield start, heading, "\n".join(lines[start : token.map[0]]).strip()
            start = token.map[0]
        heading, has_body = tokens[index + 1].content, False
    if rest := "\n".join(lines[start:]).strip():
        yield start, heading, rest
