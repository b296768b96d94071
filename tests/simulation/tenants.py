"""A check that is independent of the model's answers: no account is shown words written in another tenant's scope."""

from collections import defaultdict

from tests.simulation.model.call import role_of
from tests.simulation.vocabulary import canaries_in


class Tenants:
    def __init__(self, state):
        self.state, self.homes = state, defaultdict(set)

    def leaked_by(self, request, answer):
        """The canaries of an answer that were only ever sent to scopes neither within the account's nor above them."""
        generated = [answer.get("id"), answer.get("ids")] if isinstance(answer, dict) and "replayed" in answer else []
        for canary in canaries_in(repr([request, generated])):
            self.homes[canary].add(request["scope"])
        account = self.state.account(request.get("as", "owner"))
        if account.name == "owner":
            return []
        return [
            canary
            for canary in canaries_in(repr(answer)) - canaries_in(repr(request))
            if canary in self.homes
            and not any(role_of(self.state, account, home, from_below=True) for home in self.homes[canary])
        ]
