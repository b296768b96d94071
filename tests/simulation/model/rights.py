"""Grants, and the rights that depend on what a memory is."""

from tests.simulation.model.call import ADMIN, STEWARD, WRITER, handles, role_of
from tests.simulation.model.state import Refused, Such, within


def role_to_change(world, key, layer=None):
    """The role that it takes to change a memory, or to write `layer` over it."""
    old = world.memories.get(key)
    leaves_review = old and old["layer"] == "procedural" and layer not in (None, "procedural")
    return STEWARD if world.settings(key[0]).get("guarded") or (old and old["edited_by"]) or leaves_review else WRITER


def check_may_change(call, key, layer=None):
    call.refuse_if(call.role(key[0], writing=True) < role_to_change(call.world, key, layer), "forbidden")


def staged_copies(state, key):
    return [each for each in state.waiting() if (each.write.scope, each.fields["id"]) == key]


def could_delete(call, key, account=None):
    account = account or call.account
    memory, copies = call.world.memories.get(key), staged_copies(call.state, key)
    authors = {each.write.actor for each in copies} | {each.author for each in (memory.revisions if memory else ())}
    needs = STEWARD if key[1].startswith("sys:") or authors - {account} else role_to_change(call.world, key)
    return role_of(call.state, account, key[0], writing=True) >= needs


@handles("grant", needs=ADMIN, writes=True)
def grant(call):
    granted = {"role": call["role"].lower(), "read_only": call.get("read_only", False), "scope_forgotten": False}
    call.state.grants[call.scope, call["account"]] = granted
    call.state.stored_names.add(call["account"])
    call.appended = True
    return {}


@handles("revoke", needs=ADMIN, writes=True)
def revoke(call):
    if not call.state.grants.pop((call.scope, call["account"]), None):
        raise Refused("not_found")
    call.appended = True
    return {}


@handles("grants", needs=ADMIN)
def grants(call):
    found = sorted((key, grant) for key, grant in call.state.grants.items() if within(key[0], call.scope))
    rows = [(*key, grant["role"], grant["read_only"]) for key, grant in found]
    if not any(grant["scope_forgotten"] for _, grant in found):
        return {"items": [dict(zip(("scope", "account", "role", "read_only"), row, strict=True)) for row in rows]}

    # A forgotten scope may show as a pseudonym, which sorts anywhere.
    def hold_the_same_roles(items):
        shown = [(item["account"], item["role"], item["read_only"]) for item in items]
        return sorted(shown) == sorted(row[1:] for row in rows)

    return {"items": Such(f"in any order, {rows}", hold_the_same_roles)}
