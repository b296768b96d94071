"""Policy: where several scopes give a setting, the strictest holds."""

from tests.simulation.model.call import ADMIN, READER, handles
from tests.simulation.model.history import Record
from tests.simulation.model.state import ROOT, ancestry

SETTINGS = ("guarded", "four_eyes", "receipts", "hold", "keep_days")
RECEIPTS = ("none", "shared", "all")


def is_held(world, scope):
    return any(world.set_values(scope, "hold"))


def receipts_set(world, scope):
    return max(world.set_values(scope, "receipts"), key=RECEIPTS.index, default=None)


def keep_days(world, scope):
    given = world.set_values(scope, "keep_days")
    shortest = {key: min(each[key] for each in given if key in each) for days in given for key in days}
    return {"retired": 30, "expired": 30} | shortest


def check_four_eyes(call, memory):
    is_own = memory.shown.author is call.account
    call.refuse_if(is_own and any(call.world.set_values(call.scope, "four_eyes")), "forbidden")


@handles("set_policy", needs=ADMIN, writes=True)
def set_policy(call):
    is_higher_admin = call.scope != ROOT and call.role(ancestry(call.scope)[1], writing=True) == ADMIN
    held_from_above = call.world.settings(call.scope).get("held_from_above")
    call.refuse_if(held_from_above and not call.get("hold") and not is_higher_admin, "forbidden")
    fields = {name: call[name] for name in SETTINGS if name in call.fields}
    fields["held_from_above"] = call.get("hold") and (is_higher_admin or held_from_above)
    call.add(call.state.policies, Record(call.write, fields))
    return {}


@handles("policy", needs=READER)
def policy(call):
    world, scope = call.world, call.scope
    return {
        "guarded": world.settings(scope).get("guarded", False),
        "four_eyes": any(world.set_values(scope, "four_eyes")),
        "receipts": receipts_set(world, scope) or "shared",
        "hold": is_held(world, scope),
        "keep_days": keep_days(world, scope),
    }
