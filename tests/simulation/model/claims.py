"""Claims and their reviews."""

from tests.simulation.model.call import READER, STEWARD, WRITER, handles
from tests.simulation.model.memories import written
from tests.simulation.model.state import ANYTHING, FINAL, Refused, is_contested, open_challenges, status_of
from tests.simulation.model.views import FROM_RECORD, listing, name_of

CHALLENGE_QUOTA = 25


def _claim(call, id, **reach):
    claim = call.find(id, **reach)
    if "reviews" not in claim:
        raise Refused("not_found")
    return claim


def _faults_of_superseding(call):
    faults = set()
    for id in call.get("supersedes", ()):
        try:
            if status_of(_claim(call, id)) in FINAL:
                faults.add("conflict")
        except Refused:
            faults.add("not_found")
    return faults


def _final(claim):
    return ["conflict"] if status_of(claim) in FINAL else []


def _add_review(call, claim, role, *, leads_to=None, changes=(), **shown):
    if status_of(claim) in FINAL:
        raise Refused("conflict")
    review = {
        "role": role,
        "author": call.account,
        "leads_to": leads_to,
        "evidenced": "evidence_refs" in call.fields,
        "serial": next(call.state.serials),
        "slug": ANYTHING,
        "verdict": None,
        "challenge": None,
        "ground": call["ground"].strip(),
        "evidence_refs": call.get("evidence_refs", []),
    } | shown
    claim = claim | dict(changes) | {"reviews": (*claim["reviews"], review)}
    call.put("memories", (call.scope, claim["id"]), claim)
    call.stored.add(("reviews", review["serial"]))
    return {"status": status_of(claim)} | ({"slug": shown["slug"]} if "slug" in shown else {})


@handles("propose", needs=WRITER, writes=True, from_below=True)
def propose(call):
    id = call.get("id") or call.answer.get("id")
    if faults := _faults_of_superseding(call) | ({"conflict"} if (call.scope, id) in call.world.memories else set()):
        raise Refused(*faults)
    claim = written(call, {"text": call["text"].strip(), "bucket": "system"}, id) | FROM_RECORD
    claim |= {"scope": call.scope, "revision": 1, "reviews": (), "request": None, "superseded_by": None, "stance": None}
    claim |= {"evidence_refs": call["evidence_refs"], "claimed_admission": call.get("admission")}
    call.put("memories", (call.scope, id), claim | {"supersedes": call.get("supersedes", [])})
    return {"id": id, "status": "candidate"}


def _verdict(call, claim, verdict):
    return _add_review(call, claim, "admission", leads_to=verdict, verdict=verdict, slug=f"adm:{claim['id']}")


@handles("admit", needs=STEWARD, writes=True)
def admit(call):
    claim, faults = _claim(call, call["id"]), _faults_of_superseding(call)
    asks_to_retire = any(status_of(_claim(call, id)) not in FINAL for id in claim["supersedes"])
    unawares = asks_to_retire and call.get("supersedes") is None
    if unawares or status_of(claim) in FINAL or (call.get("supersedes") and is_contested(claim)):
        faults.add("conflict")
    if faults:
        raise Refused(*faults)
    for id in call.get("supersedes", ()):
        changes = {"superseded_by": claim["id"]}
        _add_review(call, _claim(call, id), "supersession", leads_to="superseded", changes=changes, ground=ANYTHING)
    return _verdict(call, claim, "admitted")


@handles("reject", needs=STEWARD, writes=True)
def reject(call):
    return _verdict(call, _claim(call, call["id"]), "rejected")


def _claims_contested_by_caller(call):
    return sum(
        any(each["evidenced"] and each["author"] == call.account for each in open_challenges(claim).values())
        for claim in call.world.memories.values()
        if "reviews" in claim and status_of(claim) not in (*FINAL, "rejected")
    )


@handles("challenge", needs=READER, writes=True, from_below=True)
def challenge(call):
    claim, evidenced = _claim(call, call["id"], also=("suspended",)), "evidence_refs" in call.fields
    counts = evidenced and status_of(claim) not in FINAL and not call.is_steward()
    if counts and _claims_contested_by_caller(call) >= CHALLENGE_QUOTA:
        raise Refused("limit")
    number = 1 + sum(review["role"] == "challenge" for review in claim["reviews"])
    result = _add_review(call, claim, "challenge", challenge=number, slug=f"chl:{claim['id']}")
    return result | {"challenge": number, "evidenced": evidenced}


def _close_challenge(call, role, **shown):
    claim, number = _claim(call, call["id"]), call["challenge"]
    challenges = [review for review in claim["reviews"] if review["role"] == "challenge"]
    if number > len(challenges):
        raise Refused("not_found")
    if role == "withdrawal" and challenges[number - 1]["author"] != call.account:
        raise Refused("forbidden")
    if number not in open_challenges(claim):
        raise Refused("conflict")
    return _add_review(call, claim, role, challenge=number, **shown)


@handles("refute", needs=STEWARD, writes=True)
def refute(call):
    return _close_challenge(call, "refutation", slug=f"ref:{call['id']}#{call['challenge']}")


@handles("withdraw", needs=READER, writes=True, from_below=True)
def withdraw(call):
    return _close_challenge(call, "withdrawal")


@handles("retract", needs=WRITER, writes=True, from_below=True)
def retract(call):
    claim = _claim(call, call["id"])
    if not call.is_steward() and (claim["author"], status_of(claim)) != (call.account, "candidate"):
        raise Refused("forbidden", *_final(claim))
    return _add_review(call, claim, "retraction", leads_to="retracted")


@handles("promote", needs=STEWARD, writes=True)
def promote(call):
    claim = _claim(call, call["id"])
    if status_of(claim) != "admitted":
        raise Refused("conflict")
    return _add_review(call, claim, "promotion", leads_to="promoted", changes={"stance": call["stance"]})


@handles("claims", needs=READER)
def claims(call):
    found = [memory for memory in call.owned() if "reviews" in memory]
    return listing(call, [claim for claim in found if call.get("status") in (None, status_of(claim))])


@handles("reviews", needs=READER)
def reviews(call):
    names = ("role", "slug", "verdict", "challenge", "ground", "evidence_refs")
    return {
        "items": [
            {name: review[name] for name in names} | {"author": name_of(call, review["author"])}
            for review in _claim(call, call["id"])["reviews"]
        ]
    }
