"""Bearer tokens, which let an account in over HTTP. Managing them needs direct access."""

from datetime import datetime, timedelta
from typing import Any, cast

from ledger.domain.scopes import ROOT
from ledger.engine.methods import Method
from ledger.engine.operation import Result
from ledger.operations.rights.tokens import CreateToken, ListTokens, NewToken, RevokeToken, TokenList


class TokenMethods:
    @Method
    def create_token(
        self: Any, account: str, *, scope: str, expires: timedelta | datetime | str | None = None
    ) -> NewToken:
        """Makes a token that carries the account's rights within the scope. Its `token` is never shown again.

        `expires` is a time or a span, or text such as `30d` or `2030-01-01T00:00:00Z`.
        """
        operation = CreateToken.parse({"account": account, "scope": scope, "expires": expires})
        return cast(NewToken, self.engine.perform(self.caller, operation))

    @Method
    def tokens(self: Any) -> TokenList:
        """Lists the tokens that have not been revoked, oldest first, without their secrets."""
        return cast(TokenList, self.engine.perform(self.caller, ListTokens.parse({"scope": ROOT})))

    @Method
    def revoke_token(self: Any, token: int | str) -> Result:
        """Ends a token, given its id or the token itself. Every server refuses its next request."""
        operation = RevokeToken.parse({"scope": ROOT, "token" if isinstance(token, str) else "id": token})
        return cast(Result, self.engine.perform(self.caller, operation))
