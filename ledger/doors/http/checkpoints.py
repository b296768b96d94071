"""`GET /checkpoint`: the log's signed size and root, for witnesses. It needs no token."""

import os
from collections.abc import Awaitable, Callable

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from ledger.api.ledger import Ledger
from ledger.domain.errors import Unavailable
from ledger.doors.http.feed import parse_position
from ledger.doors.http.gate import Gate
from ledger.log import reading
from ledger.log.notes import sign_checkpoint
from ledger.log.tree import Frontier
from ledger.log.tree_head import TreeHead
from ledger.maintenance.checkpoints import signing_key


def endpoint(ledger: Ledger, gate: Gate, key_file: str | os.PathLike[str]) -> Callable[[Request], Awaitable[Response]]:
    key, database = signing_key(key_file), ledger.engine.database

    def sign(after: int) -> str:
        """Return the checkpoint, within a proof that it extends the first `after` events if the log has them."""
        with database.reading() as sql:
            if database.is_replica:
                raise Unavailable("a replica signs no checkpoint: its lag would look like a rollback")
            head = reading.head(sql)
            sizes = [after, head] if 0 < after <= head else [head]
            signed = [sign_checkpoint(TreeHead(size, Frontier.stored(sql, size).root()), key) for size in sizes]
        return ledger.prove_extension(*signed) if len(signed) == 2 else signed[0]

    async def publish(request: Request) -> Response:
        after = parse_position(request.query_params.get("after", "0"), "after")
        return PlainTextResponse(await gate.run_for_anyone(lambda: sign(after)), headers={"Cache-Control": "no-store"})

    return publish
