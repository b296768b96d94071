"""Claims and their reviews."""

from tests.simulation.model.call import READER, STEWARD, WRITER, handles
from tests.simulation.model.history import Review
from tests.simulation.model.memories import revise, written
from tests.simulation.model.policy import check_four_eyes
from tests.simulation.model.state import ANYTHING, FINAL, within
from tests.simulation.model.views import filtered, listing, name_of
from tests.simulation.model.world import is_contested, open_challenges

CHALLENGE_QUOTA = 25


def _claim(call, **how):
    return call.find(call["id"], suits=lambda memory: memory.is_claim, **how)


def _to_supersede(call):
    found = [call.world.memories.get((call.scope, id)) for id in call.get("supersedes", ())]
    claims = [each for each in found if each and each.is_claim and call.may_see(each)]
    call.refuse_if(len(claims) < len(found), "not_found")
    call.refuse_if(any(each.status in FINAL for each in claims), "conflict")
    return claims


def add_review(call, claim, role, *, successor=None, **shown):
    call.refuse_if(claim.status in FINAL, "conflict")
    fields = {"role": role, "leads_to": shown.get("verdict"), "evidenced": "evidence_refs" in call.fields}
    fields |= {"slug": ANYTHING, "verdict": None, "challenge": None}
    fields |= {"ground": call["ground"].strip(), "evidence_refs": call.get("evidence_refs", [])}
    review = Review(call.write, fields | shown, claim.shown, successor=successor)
    evidence = map(call.world.states.get, claim.memory.evidence_memories)
    review.supported_by = [each.memory for each in evidence if each and each.is_visible]
    call.add(claim.memory.reviews, review)
    return {"status": call.refresh().memories[claim.key].status} | ({"slug": shown["slug"]} if "slug" in shown else {})


def add_verdict(call, claim, verdict, **shown):
    return add_review(call, claim, "admission", verdict=verdict, slug=f"adm:{claim.id}", **shown)


def add_refutation(call, claim, number, **shown):
    return add_review(call, claim, "refutation", challenge=number, slug=f"ref:{claim.id}#{number}", **shown)


def _evidence_memories(call):
    refs = [each["ref"] for each in call["evidence_refs"] if each["kind"] == "memory"]
    keys = [tuple(ref.split("#")) if "#" in ref else (call.scope, ref) for ref in refs]
    return [
        call.world.memories[key].memory for key in keys if key in call.world.memories and within(key[0], call.scope)
    ]


@handles("propose", needs=WRITER, writes=True, from_below=True)
def propose(call):
    id = call.get("id") or call.answer.get("id", "sys:?")
    call.refuse_if((call.scope, id) in call.world.memories, "conflict")
    replaced, evidence = _to_supersede(call), _evidence_memories(call)
    fields = written({"text": call["text"].strip(), "bucket": "system"}, id)
    fields |= {"evidence_refs": call["evidence_refs"], "claimed_admission": call.get("admission")}
    claim = revise(call, call.scope, fields, []).memory
    claim.asks_to_replace, claim.evidence_memories = [each.memory for each in replaced], evidence
    return {"id": id, "status": "candidate"}


@handles("admit", needs=STEWARD, writes=True)
def admit(call):
    replaced = _to_supersede(call)
    claim = call.world.memories.get((call.scope, call["id"]))
    if not (claim and claim.is_claim):
        _claim(call)
    asked = filter(None, map(call.world.states.get, claim.memory.asks_to_replace))
    unawares = any(each.status not in FINAL for each in asked) and call.get("supersedes") is None
    call.refuse_if(unawares or claim.status in FINAL, "conflict")
    call.refuse_if(call.get("supersedes") and is_contested(claim.reviews), "conflict")
    check_four_eyes(call, claim)
    for old in replaced:
        add_review(call, old, "supersession", leads_to="superseded", successor=claim.memory, ground=ANYTHING)
    call.write.stored.clear()  # A supersession has no content of its own to redact, or to end a key.
    return add_verdict(call, claim, "admitted")


@handles("reject", needs=STEWARD, writes=True)
def reject(call):
    return add_verdict(call, _claim(call), "rejected")


def _claims_contested_by_caller(call):
    return sum(
        any(
            each.fields["evidenced"] and each.write.actor is call.account
            for each in open_challenges(claim.reviews).values()
        )
        for claim in call.world.memories.values()
        if claim.is_claim and claim.status not in (*FINAL, "rejected")
    )


def challenges_of(claim):
    return [review for review in claim.reviews if review.fields["role"] == "challenge"]


@handles("challenge", needs=READER, writes=True, from_below=True)
def challenge(call):
    claim, evidenced = _claim(call, also=("suspended",)), "evidence_refs" in call.fields
    counts = evidenced and claim.status not in FINAL and not call.is_steward()
    call.refuse_if(counts and _claims_contested_by_caller(call) >= CHALLENGE_QUOTA, "limit")
    number = len(challenges_of(claim)) + 1
    result = add_review(call, claim, "challenge", challenge=number, slug=f"chl:{claim.id}")
    return result | {"challenge": number, "evidenced": evidenced}


def _challenge_to_close(call, claim):
    call.refuse_if(call["challenge"] > len(challenges_of(claim)), "not_found")
    call.stop_if_refused()
    call.refuse_if(call["challenge"] not in open_challenges(claim.reviews), "conflict")
    return challenges_of(claim)[call["challenge"] - 1]


@handles("refute", needs=STEWARD, writes=True)
def refute(call):
    claim = _claim(call)
    _challenge_to_close(call, claim)
    return add_refutation(call, claim, call["challenge"])


@handles("withdraw", needs=READER, writes=True, from_below=True)
def withdraw(call):
    claim = _claim(call)
    call.refuse_if(_challenge_to_close(call, claim).write.actor is not call.account, "forbidden")
    return add_review(call, claim, "withdrawal", challenge=call["challenge"])


@handles("retract", needs=WRITER, writes=True, from_below=True)
def retract(call):
    claim = _claim(call)
    is_own_candidate = claim.shown.author is call.account and claim.status == "candidate"
    call.refuse_if(not (call.is_steward() or is_own_candidate), "forbidden")
    return add_review(call, claim, "retraction", leads_to="retracted")


@handles("promote", needs=STEWARD, writes=True)
def promote(call):
    claim = _claim(call)
    call.refuse_if(claim.status != "admitted", "conflict")
    return add_review(call, claim, "promotion", leads_to="promoted", stance=call["stance"])


@handles("claims", needs=READER)
def claims(call):
    return listing(call, [each for each in filtered(call, call.owned()) if each.is_claim])


def _review_view(review):
    shown = {name: review.fields[name] for name in ("role", "slug", "verdict", "challenge", "ground", "evidence_refs")}
    shown["author"] = name_of(review.write.actor)
    return shown | {"ground": None, "evidence_refs": []} if review.silenced else shown


@handles("reviews", needs=READER)
def reviews(call):
    return {"items": [_review_view(review) for review in _claim(call).reviews]}
