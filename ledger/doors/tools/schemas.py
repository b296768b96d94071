"""JSON Schemas in the plain form that model providers read best: no references, and nothing said twice."""

from collections.abc import Collection
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

Schema = dict[str, Any]

_LARGEST_BOUND_SHOWN = 1_000


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


class _ForArguments(_Untitled):
    """Null means absent, so an optional field needs neither a null type nor a null default."""

    def nullable_schema(self, schema: Any) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def update_with_validations(self, json_schema: JsonSchemaValue, core_schema: Any, mapping: dict[str, str]) -> None:
        """Drop large bounds, which cost tokens on every turn. The ledger still checks them."""
        super().update_with_validations(json_schema, core_schema, mapping)
        for bound in ("maxLength", "maxItems", "maximum"):
            if json_schema.get(bound, 0) > _LARGEST_BOUND_SHOWN:
                del json_schema[bound]

    def default_schema(self, schema: Any) -> JsonSchemaValue:
        described = super().default_schema(schema)
        return {word: value for word, value in described.items() if (word, value) != ("default", None)}


def arguments_schema(model: type[BaseModel], *, hidden: Collection[str], optional: dict[str, str]) -> Schema:
    """Return the schema of a tool's arguments. `optional` describes the fields that the door can fill in."""
    schema = _self_contained(model.model_json_schema(schema_generator=_ForArguments))
    fields = {name: field for name, field in schema["properties"].items() if name not in hidden}
    required = [name for name in schema["required"] if name not in optional]
    for name in optional.keys() & fields.keys():
        fields[name]["description"] = optional[name]
    order = sorted(fields, key=lambda name: (name not in required, name in optional))
    return schema | {"properties": {name: fields[name] for name in order}, "required": required}


def result_schema(model: type[BaseModel]) -> Schema:
    return _self_contained(model.model_json_schema(mode="serialization", schema_generator=_Untitled))


def _self_contained(schema: Schema) -> Schema:
    definitions = schema.pop("$defs", {})
    for each in (schema, *definitions.values()):
        each.pop("title", None)
    schema.pop("description", None)

    def inlined(node: Any) -> Any:
        if isinstance(node, list):
            return [inlined(each) for each in node]
        if not isinstance(node, dict):
            return node
        target = definitions[node["$ref"].rpartition("/")[2]] if "$ref" in node else {}
        return {word: inlined(value) for word, value in (target | node).items() if word != "$ref"}

    whole: Schema = inlined(schema)
    return whole
