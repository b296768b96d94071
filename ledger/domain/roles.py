"""Roles, and who is calling."""

from typing import Literal, NamedTuple, get_args

Role = Literal["reader", "writer", "steward", "admin"]

# A role includes every role of lower rank. Rank 0 is no role.
RANK: dict[Role, int] = {role: rank for rank, role in enumerate(get_args(Role), 1)}

OWNER = "owner"


class Caller(NamedTuple):
    """An account, and the bounds that a door puts on it.

    `within` confines its rights to one subtree and what that inherits; `at_most` caps its role.
    """

    account: str = OWNER
    within: str = "/"
    at_most: Role = "admin"
