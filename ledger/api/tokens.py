"""Bearer tokens, which let an account in over HTTP."""

from datetime import datetime, timedelta
from typing import Any, cast

from ledger.domain.scopes import ROOT
from ledger.engine.methods import Method
from ledger.engine.operation import Result
from ledger.operations.rights.token_operations import (
    CreateToken,
    ListTokens,
    NarrowedToken,
    NarrowToken,
    NewToken,
    RevokeToken,
    TokenList,
)

Expiry = timedelta | datetime | str


class TokenMethods:
    @Method
    def create_token(self: Any, account: str, *, scope: str, expires: Expiry | None = None) -> NewToken:
        """Make a token that carries the account's rights within the scope. Its `token` is never shown again.

        token = ledger.create_token("support-bot", scope="acme", expires="90d").token
        """
        operation = CreateToken.parse({"account": account, "scope": scope, "expires": expires})
        return cast(NewToken, self.perform(operation))

    @Method
    def tokens(self: Any, scope: str = ROOT, *, limit: int | None = None, cursor: str | None = None) -> TokenList:
        """List the tokens here and below that have not been revoked, oldest first: all of them, or a page of `limit`.

        expired = [token.id for token in ledger.tokens("acme").items if token.expired]
        """
        items = []
        while True:
            page: TokenList = self.perform(ListTokens.parse({"scope": scope, "limit": limit, "cursor": cursor}))
            items += page.items
            if limit is not None or (cursor := page.next_cursor) is None:
                return page.model_copy(update={"items": items})

    @Method
    def revoke_token(self: Any, token: int | str, *, scope: str = ROOT) -> Result:
        """End a token of the scope or below, given its id or the token itself. Every server refuses its next request.

        ledger.revoke_token(7, scope="acme")
        """
        operation = RevokeToken.parse({"scope": scope, "token" if isinstance(token, str) else "id": token})
        return cast(Result, self.perform(operation))

    @Method
    def narrow_token(
        self: Any,
        scope: str,
        *,
        expires: Expiry | None = None,
        role: str | None = None,
        read_only: bool = False,
        run: str | None = None,
    ) -> NarrowedToken:
        """Trade a connection's token for a short-lived one that is confined to the scope.

        token = backend.narrow_token("acme/alice", expires="15m", run="chat-7").token
        """
        fields = {"scope": scope, "expires": expires, "role": role, "read_only": read_only, "run": run}
        return cast(NarrowedToken, self.perform(NarrowToken.parse(fields)))
