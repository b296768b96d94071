import httpx
import pytest

from ledger import Ledger
from ledger.doors.http import create_app
from tests.http.serving import bearer, token_for


@pytest.fixture
def direct(db):
    """The served ledger, as its owner sees it."""
    with Ledger.open(db) as ledger:
        yield ledger


@pytest.fixture
def url(host, direct):
    host.app = create_app(direct)
    return host.url


@pytest.fixture
def token(direct):
    """An admin's, for the scope `shop`."""
    return token_for(direct, "boss", "admin", "shop")


@pytest.fixture
def client(url, token):
    with httpx.Client(base_url=url, headers=bearer(token), verify=False, trust_env=False, timeout=20) as client:
        yield client
