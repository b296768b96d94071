from datetime import UTC, datetime
from types import SimpleNamespace

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from ledger import Ledger
from ledger.doors.http import Settings, create_app
from tests.http.serving import bearer, token_for


@pytest.fixture
def direct(db):
    """The served ledger, as its owner sees it."""
    with Ledger.open(db) as ledger:
        yield ledger


@pytest.fixture
def clock():
    return SimpleNamespace(now=datetime(2031, 1, 1, tzinfo=UTC))


@pytest.fixture
def clocked(db, clock):
    """A ledger whose time stands still until a test moves `clock.now`."""
    with Ledger.open(db, clock=lambda: clock.now) as ledger:
        yield ledger


@pytest.fixture
def settings():
    return Settings()


@pytest.fixture
def url(host, direct, settings):
    host.app = create_app(direct, settings)
    return host.url


@pytest.fixture
def token(direct):
    """An admin's, for the scope `shop`."""
    return token_for(direct, "boss", "admin", "shop")


@pytest.fixture
def client(url, token):
    with httpx.Client(base_url=url, headers=bearer(token), verify=False, trust_env=False, timeout=20) as client:
        yield client


@pytest.fixture
def scrape(url, direct):
    """Reads the metrics, as {(name less its prefix, *label values): value}."""
    headers = bearer(direct.create_token("prometheus", scope="/").token)

    def scrape():
        reply = httpx.get(f"{url}/metrics", headers=headers, verify=False, trust_env=False).raise_for_status()
        return {
            (sample.name.removeprefix("memory_ledger_"), *sample.labels.values()): sample.value
            for family in text_string_to_metric_families(reply.text)
            for sample in family.samples
        }

    return scrape
