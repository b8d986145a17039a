import pytest
from pydantic import ValidationError

from reconciler.resources.spec import Spec, about


@pytest.fixture
def specs():
    class Inner(Spec):
        number: int | None = about("A number.")
        word: str | None = about("A word.")

    class Outer(Spec):
        inner: Inner | None = about("One.")
        many: list[Inner] | None = about("Several.")

    return Outer, Inner


def test_a_block_is_built_only_when_a_file_has_it(specs):
    outer, inner = specs
    outer.model_validate({})
    assert not inner.__pydantic_complete__
    assert outer.model_validate({"inner": {"number": "1"}}).model_dump(exclude_none=True) == {"inner": {"number": 1}}
    assert inner.__pydantic_complete__


def test_each_error_inside_a_block_keeps_its_path_and_type(specs):
    with pytest.raises(ValidationError) as raised:
        specs[0].model_validate({"inner": "text", "many": [{}, {"number": "x", "other": "1"}]})
    assert [(detail["loc"], detail["type"]) for detail in raised.value.errors()] == [
        (("inner",), "model_type"),
        (("many", 1, "number"), "int_parsing"),
        (("many", 1, "other"), "extra_forbidden"),
    ]


def test_the_json_schema_describes_a_block_once(specs):
    definitions = specs[0].model_json_schema()["$defs"]
    assert {name: list(block["properties"]) for name, block in definitions.items()} == {"Inner": ["number", "word"]}
