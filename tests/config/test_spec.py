import pytest
from pydantic_core import ValidationError

from reconciler.resources.spec import Spec, Trimmed, about, required


class Inner(Spec):
    number: int | None = about("A number.", ge=1)
    word: Trimmed = required("A word.", max_length=3)


class Outer(Spec):
    inner: Inner | None = about("One.", alias="model_inner")
    many: list[Inner] = about("Several.", [])


def test_a_block_has_every_field_and_dumps_those_given():
    outer = Outer.parse({"model_inner": {"word": " a", "number": "1"}})
    assert vars(outer) == {"inner": Inner(number=1, word="a"), "many": []}
    assert outer.dump() == {"inner": {"number": 1, "word": "a"}}
    assert outer.many is not Outer.parse({}).many


def test_each_error_inside_a_block_keeps_its_path_and_type():
    with pytest.raises(ValidationError) as raised:
        Outer.parse({"model_inner": "text", "inner": {}, "many": [{"number": "0"}, {"word": "long", "other": "1"}]})
    assert [(detail["loc"], detail["type"]) for detail in raised.value.errors()] == [
        (("model_inner",), "dict_type"),
        (("many", 0, "number"), "greater_than_equal"),
        (("many", 0, "word"), "missing"),
        (("many", 1, "word"), "string_too_long"),
        (("many", 1, "other"), "extra_forbidden"),
        (("inner",), "extra_forbidden"),
    ]
