"""The OpenAPI document, drawn from the catalogue."""

import inspect
import json
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode, models_json_schema
from pydantic_core import core_schema

from ledger.api.headers import HEADERS
from ledger.doors.http.batch import BATCH, BatchRequest, BatchResult
from ledger.doors.http.bodies import KEY_FIELD, KEY_HEADER
from ledger.doors.http.problems import MEDIA_TYPE, STATUSES, Problem
from ledger.engine.keyed import KEY_HELP
from ledger.engine.operation import Operation
from ledger.operations.audit.events import EventView
from ledger.operations.catalogue import OPERATIONS
from ledger.operations.families import each_operation
from ledger.operations.rights.bounds import Bounds
from ledger.operations.rights.token_operations import TOKEN_OPERATIONS

Json = dict[str, Any]

_JSON = "application/json"
_TEXT = "text/plain"
_NO_TOKEN: Json = {"security": []}
_REFUSALS = {str(status): {"$ref": f"#/components/responses/{kind.__name__}"} for kind, status in STATUSES.items()}
_KEY = {"name": KEY_HEADER, "in": "header", "description": KEY_HELP, "schema": {"type": "string", "minLength": 1}}
_BOUNDS = [{"$ref": f"#/components/parameters/{name}"} for name in HEADERS.values()]
_POSITION = {"type": "integer", "minimum": 0}


class _Schemas(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        # Generators name a class after each title.
        return False

    def field_is_required(
        self, field: core_schema.ModelField | core_schema.DataclassField | core_schema.TypedDictField, total: bool
    ) -> bool:
        # A result always has every field, so a generated client need not treat any as optional.
        always_sent = self.mode == "serialization" and field["type"] == "model-field"
        return always_sent or super().field_is_required(field, total)


def _describe_defaults(schemas: Json) -> Json:
    """Move each optional field's default into its description. Generators take a field with a default as required."""
    for schema in schemas.values():
        for name, field in schema.get("properties", {}).items():
            if name not in schema.get("required", ()) and (default := field.pop("default", None)) is not None:
                field["description"] = f"{field.get('description', '')} Default: `{json.dumps(default)}`.".strip()
    return schemas


def document(*, checkpoints: bool = False) -> Json:
    headed = [*each_operation(), *((operation, "Tokens") for operation in TOKEN_OPERATIONS.values())]
    operations = [operation for operation, _ in headed]
    models: list[tuple[Any, JsonSchemaMode]] = [
        *((model, "validation") for model in (*operations, BatchRequest)),
        *((operation.result_type(), "serialization") for operation in operations),
        *((model, "serialization") for model in (BatchResult, Problem, EventView)),
    ]
    found, definitions = models_json_schema(
        models, ref_template="#/components/schemas/{model}", schema_generator=_Schemas
    )
    refs: dict[type, Json] = {model: ref for (model, _), ref in found.items()}
    example = {"requests": [{"op": "remember", **OPERATIONS["remember"].example}]}
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "Memory Ledger",
            "version": "1",
            "description": "An append-only ledger for AI agents' memory. The bearer token alone decides the account.",
        },
        "security": [{"token": []}],
        "paths": {
            **{f"/v1/{each.op}": {"post": _operation(each, heading, refs)} for each, heading in headed},
            f"/v1/{BATCH}": {"post": _post(BATCH, BatchRequest, BatchResult, example, refs) | {"tags": ["batch"]}},
            "/v1/feed": {"get": _FEED},
            "/healthz": {"get": _get("healthz", "Check that the server can read its database.", _JSON) | _NO_TOKEN},
            "/metrics": {"get": _get("metrics", "Read the Prometheus metrics, with a token for the root.", _TEXT)},
            **({"/checkpoint": {"get": _CHECKPOINT}} if checkpoints else {}),
        },
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "schemas": _describe_defaults(definitions["$defs"]),
            "parameters": {
                name: {
                    "name": name,
                    "in": "header",
                    "description": f"{Bounds.model_fields[field].description} Percent-encoded UTF-8.",
                    "schema": {"type": "string", "minLength": 1},
                }
                for field, name in HEADERS.items()
            },
            "responses": {
                kind.__name__: {"description": kind.__doc__, "content": {MEDIA_TYPE: {"schema": refs[Problem]}}}
                for kind in STATUSES
            },
        },
    }


def _operation(operation: type[Operation], heading: str, refs: dict[type, Json]) -> Json:
    return _post(operation.op, operation, operation.result_type(), operation.example, refs) | {
        "tags": [heading.lower()],
        "parameters": [_KEY, *_BOUNDS] if KEY_FIELD in operation.model_fields else _BOUNDS,
        "x-role": operation.needs,
    }


def _post(op: str, request: type, result: type, example: Json, refs: dict[type, Json]) -> Json:
    description = inspect.getdoc(request) or ""
    return {
        "operationId": op,
        "summary": description.partition("\n")[0],
        "description": description,
        "parameters": _BOUNDS,
        "requestBody": {"required": True, "content": {_JSON: {"schema": refs[request], "example": example}}},
        "responses": {"200": {"description": "Done.", "content": {_JSON: {"schema": refs[result]}}}, **_REFUSALS},
    }


def _get(name: str, summary: str, media_type: str) -> Json:
    schema = {"type": "object" if media_type == _JSON else "string"}
    answer = {"description": "Done.", "content": {media_type: {"schema": schema}}}
    return {"operationId": name, "summary": summary, "tags": ["server"], "responses": {"200": answer, **_REFUSALS}}


_CHECKPOINT = {
    **_get("checkpoint", "Read a signed checkpoint of the log.", _TEXT),
    **_NO_TOKEN,
    "parameters": [
        {"name": "after", "in": "query", "description": "Add a proof that it extends this size.", "schema": _POSITION}
    ],
}

_FEED = {
    "operationId": "feed",
    "summary": "Follow the events of a scope and below, as server-sent events.",
    "description": "Each message's `id` is a position, and its `data` an EventView. Needs a steward.",
    "tags": ["events"],
    "parameters": [
        {"name": "scope", "in": "query", "required": True, "schema": {"type": "string"}, "example": "acme"},
        {"name": "after", "in": "query", "description": "Only events after this position.", "schema": _POSITION},
        {"name": "types", "in": "query", "schema": {"type": "array", "items": {"type": "string"}}},
        {"name": "actor", "in": "query", "description": "Only what this account did.", "schema": {"type": "string"}},
        {"name": "Last-Event-ID", "in": "header", "description": "Takes the place of `after`.", "schema": _POSITION},
    ],
    "responses": {
        "200": {"description": "The stream.", "content": {"text/event-stream": {"schema": {"type": "string"}}}},
        **_REFUSALS,
    },
}
