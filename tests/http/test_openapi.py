import re

import jsonschema
import pytest
import schemathesis
from hypothesis import Phase, given, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from ledger import Ledger
from ledger.doors.http import create_app
from ledger.doors.http.openapi import document
from ledger.operations.catalogue import OPERATIONS as CATALOGUE
from ledger.operations.rights.token_operations import TOKEN_OPERATIONS
from tests.http.serving import bearer, token_for

OPERATIONS = CATALOGUE | TOKEN_OPERATIONS
EXAMPLES = 5
CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]


def test_the_document_is_served_and_describes_every_operation(client):
    described = client.get("/openapi.json").json()
    posts = {item["post"]["operationId"]: item["post"] for item in described["paths"].values() if "post" in item}
    assert posts.keys() == {*OPERATIONS, "apply"}
    assert all(post["summary"] for post in posts.values())
    assert all(re.fullmatch(r"[A-Za-z]+", name) for name in described["components"]["schemas"])
    schemathesis.openapi.from_dict(described).validate()


def test_each_example_and_its_answer_fit_their_schemas(client, direct):
    described = document()
    client.headers.update(bearer(token_for(direct, "root", "admin", "/")))
    for op, operation in OPERATIONS.items():
        post = described["paths"][f"/v1/{op}"]["post"]
        reply = client.post(f"/v1/{op}", json=operation.example)
        assert reply.status_code in (200, 404, 409), reply.text
        pairs = [(operation.example, post["requestBody"]), (reply.json(), post["responses"]["200"])]
        for value, part in pairs[: 1 + reply.is_success]:
            schema = part["content"]["application/json"]["schema"] | {"components": described["components"]}
            jsonschema.Draft202012Validator(schema).validate(value)


@pytest.mark.parametrize("mode", list(GenerationMode), ids=lambda mode: mode.value)
def test_generated_requests_meet_no_fault_and_get_documented_answers(host, mode, new_sqlite_db, new_postgres_db):
    schema = schemathesis.openapi.from_dict(document())
    # Only what is well formed reaches the database, so that is tried on the stricter of the two.
    with Ledger.open((new_postgres_db if mode.is_positive else new_sqlite_db)()) as ledger:
        host.app = create_app(ledger)
        headers = bearer(token_for(ledger, "root", "admin", "/"))
        for op in (*OPERATIONS, "apply"):

            @settings(max_examples=EXAMPLES, phases=[Phase.generate])
            @given(schema[f"/v1/{op}"]["POST"].as_strategy(generation_mode=mode))
            def send(case):
                case.call_and_validate(base_url=host.url, headers=headers, checks=CHECKS)

            send()
