"""Grants."""

from tests.simulation.model.call import ADMIN, handles
from tests.simulation.model.state import Refused, Such, within


@handles("grant", needs=ADMIN, writes=True)
def grant(call):
    granted = {"role": call["role"].lower(), "read_only": call.get("read_only", False), "scope_forgotten": False}
    call.state.grants[call.scope, call["account"]] = granted
    call.state.account_names.add(call["account"])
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
