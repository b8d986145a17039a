import json

import jsonschema

from tests.support import ROOT


def test_the_schema_file_is_current(run):
    assert run("schema").stdout == (ROOT / "schemas/config.schema.json").read_text(), "run `make schema`"


def test_every_field_has_a_description(run):
    def fields(schema):
        for value in schema.values() if isinstance(schema, dict) else ():
            yield from fields(value)
        yield from schema.get("properties", {}).items() if isinstance(schema, dict) else ()

    schema = json.loads(run("schema").stdout)
    jsonschema.Draft202012Validator.check_schema(schema)
    found = list(fields(schema))
    assert len(found) > 150
    assert [name for name, field in found if not field.get("description")] == []
