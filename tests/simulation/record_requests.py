"""Random record requests: mostly sound, with ends and coordinates drawn from what the about already holds."""

from tests.simulation import vocabulary as words
from tests.simulation.model.records import held_under

_KINDS = dict(zip(words.DIMENSIONS, ("time", "rank"), strict=True))


def about(dice):
    entries = [(each.scope, each["about"]) for each in dice.state.now.memories.values() if each["about"]]
    scope, name = dice.pick(entries) if entries and dice.chance(0.8) else (dice.scope(), dice.pick(words.ABOUTS))
    return {"scope": scope, "about": name}


def record(dice):
    place = about(dice)
    held = held_under(dice.state.now, place["scope"], place["about"])
    stray = [*words.IDS, *words.EVIDENCE_IDS, *words.DIMENSIONS] if dice.chance(0.08) else []
    own_ids = words.IDS[:3] if place["about"] == words.ABOUTS[0] else words.IDS[2:]
    dimensions, entries = dice.some(words.DIMENSIONS), dice.some([*own_ids, *stray], 0 if held else 1, 3)
    axes = dimensions + [id for id in held if held[id] == "dimensions"] + stray
    supportable = entries + [id for id in held if held[id] == "entries"] + stray
    ends = [place["about"], *entries, *dimensions, *held, *stray]
    return place | {
        "idempotency_key": dice.canary(),
        "dimensions": [
            {"id": id, "kind": _kind(dice, id), "title": dice.canary(), "metadata": {}} for id in dimensions
        ],
        "entries": [_entry(dice, id, axes) for id in entries],
        "relations": [_relation(dice, ends) for _ in range(dice.pick((0, 1, 2, 3)))],
        "evidence": [_evidence(dice, id, supportable) for id in dice.some(words.EVIDENCE_IDS)],
        "provenance": _provenance(dice) if dice.chance(0.5) else None,
    }


def _kind(dice, dimension):
    return _KINDS.get(dimension, "time") if dice.chance(0.97) else "other"


def _entry(dice, id, axes):
    coordinates = [
        {
            "dimension": _kind(dice, axis),
            "scope_id": axis,
            "occurred_at": dice.maybe(0.8, *words.TIMES),
            "sequence": dice.maybe(0.7, 0, 2, 10),
            "rank": dice.maybe(0.5, 1, 4_294_967_295),
        }
        for axis in dice.some(axes)
    ]
    metadata = dice.pick(({}, {"tag": "x"}))
    return {"id": id, "kind": "note", "text": dice.text(), "coordinates": coordinates, "metadata": metadata}


def _relation(dice, ends):
    return {
        "from": dice.pick(ends),
        "to": dice.pick(ends),
        "rel": dice.pick(("follows", "explains")),
        "semantic_class": dice.pick(("structural", "causal")),
        "why": dice.maybe(0.98, dice.canary()),
        "confidence": "high",
        "sequence": None,
    }


def _evidence(dice, id, supportable):
    supports = dice.some(supportable, least=int(dice.chance(0.9)))
    return {"id": id, "supports": supports, "text": dice.canary(), "source": None, "time": None, "metadata": {}}


def _provenance(dice):
    source = {"source_kind": "agent", "source_agent": dice.canary(), "observed_at": words.TIMES[0]}
    return source | {"correlation_id": None, "causation_id": None}
