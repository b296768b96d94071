"""Roles, and who is calling."""

from typing import Literal, NamedTuple, get_args

Role = Literal["reader", "writer", "steward", "admin"]

# A role includes every role of lower rank. Rank 0 is no role.
RANK: dict[Role, int] = {role: rank for rank, role in enumerate(get_args(Role), 1)}

OWNER = "owner"


class Caller(NamedTuple):
    """An account, and the bounds that a door puts on it.

    `within` confines its rights to one subtree and what that inherits; `at_most` caps its role.
    `within` is a path or, where a token has outlived its scope's name, that scope's pseudonym.
    `token` is the id of the bearer token that it came with, and its rights end when that does.
    `run` labels the calls that name no run themselves; with `bound_run`, they may name no other.
    `read_only` keeps only the reads of its roles.
    """

    account: str = OWNER
    within: str = "/"
    at_most: Role = "admin"
    token: int | None = None
    run: str | None = None
    bound_run: bool = False
    read_only: bool = False
