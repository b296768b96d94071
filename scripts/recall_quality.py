"""Measures recall: the mean share of each question's evidence that is among its ten results.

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


def read_lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]


def standing_alone(history: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for request in history:
        if request["op"] != "record":
            yield request
        for entry in request.get("entries", ()):
            yield {"op": "remember", "scope": request["scope"], "id": entry["id"], "text": entry["text"]}


def report(title: str, ledger: Ledger, questions: list[dict[str, Any]]) -> None:
    shares = defaultdict(list)
    for question in questions:
        found = {item.id for item in ledger.recall(question["scope"], query=question["query"]).items}
        shares[question["scope"]].append(fmean(id in found for id in set(question["evidence"])))
    print(f"{title}: {fmean(share for each in shares.values() for share in each):.3f} on {len(questions)} questions")
    for scope, each in sorted(shares.items()):
        print(f"  {scope}: {fmean(each):.3f} on {len(each)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--db", help="an empty ledger to load; by default a temporary SQLite file")
    parser.add_argument("--semantic", action="store_true", help="also measure with the default embedding model")
    parser.add_argument("--alone", action="store_true", help="store entries as plain memories, with no order or time")
    arguments = parser.parse_args()
    try:
        history, questions = (read_lines(arguments.folder / f"{name}.jsonl") for name in ("history", "questions"))
        with TemporaryDirectory() as scratch, Ledger.open(arguments.db or Path(scratch, "ledger.db")) as ledger:
            for outcome in ledger.apply(standing_alone(history) if arguments.alone else history):
                if isinstance(outcome, LedgerError):
                    raise outcome
            report("words", ledger, questions)
            if arguments.semantic:
                report(f"words and {ledger.embed().model}", ledger, questions)
    except (OSError, ValueError, LedgerError) as error:
        parser.exit(1, f"{parser.prog}: {error}\n")


if __name__ == "__main__":
    main()
