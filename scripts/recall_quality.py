"""Measures recall: the mean share of each question's evidence that is among its first results.

FOLDER holds history.jsonl (operations, as `apply` takes them) and questions.jsonl (`scope`, `query`, and `evidence`,
the ids that answer it).
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

from ledger import Ledger
from ledger.domain.errors import LedgerError


def read_lines(path: Path, *keys: str) -> list[dict[str, Any]]:
    objects = []
    for number, line in enumerate(path.read_text("utf-8-sig").split("\n"), 1):
        if line.strip():
            try:
                objects.append(json.loads(line))
            except ValueError:
                raise ValueError(f"line {number} of {path} is not JSON") from None
            if not (isinstance(objects[-1], dict) and all(map(objects[-1].get, keys))):
                raise ValueError(f"line {number} of {path} should be an object with {', '.join(keys)}")
    if not objects:
        raise ValueError(f"{path} is empty")
    return objects


def standing_alone(history: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for request in history:
        if request["op"] != "record":
            yield request
        for entry in request.get("entries", ()):
            yield {"op": "remember", "scope": request["scope"], "id": entry["id"], "text": entry["text"]}


def report(title: str, ledger: Ledger, questions: list[dict[str, Any]], top: int) -> None:
    shares = defaultdict(list)
    for question in questions:
        found = {item.id for item in ledger.recall(question["scope"], query=question["query"], limit=top).items}
        shares[question["scope"]].append(fmean(id in found for id in set(question["evidence"])))
    print(f"{title}: {fmean(share for each in shares.values() for share in each):.3f} on {len(questions)} questions")
    for scope, each in sorted(shares.items()):
        print(f"  {scope}: {fmean(each):.3f} on {len(each)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--db", help="an empty ledger to load; by default a temporary SQLite file")
    parser.add_argument("--top", type=int, default=10, help="how many results count (10)")
    parser.add_argument("--semantic", nargs="?", const="english", metavar="MODEL", help="also measure with a model")
    parser.add_argument("--rerank", nargs="?", const=True, metavar="MODEL", help="and then with a reranker too")
    parser.add_argument("--alone", action="store_true", help="store entries as plain memories, with no order or time")
    arguments = parser.parse_args()
    try:
        history = read_lines(arguments.folder / "history.jsonl", "op", "scope")
        questions = read_lines(arguments.folder / "questions.jsonl", "scope", "query", "evidence")
        with TemporaryDirectory() as scratch, Ledger.open(arguments.db or Path(scratch, "ledger.db")) as ledger:
            for outcome in ledger.apply(standing_alone(history) if arguments.alone else history):
                if isinstance(outcome, LedgerError):
                    raise outcome
            report("words", ledger, questions, arguments.top)
            if arguments.semantic:
                report(f"words and {ledger.embed(arguments.semantic).model}", ledger, questions, arguments.top)
            if arguments.rerank:
                report(f"and {ledger.embed(reranker=arguments.rerank).reranker}", ledger, questions, arguments.top)
    except (OSError, ValueError, LedgerError) as error:
        parser.exit(1, f"{parser.prog}: {error}\n")


if __name__ == "__main__":
    main()
