"""Building blocks for the part of the file that a kind owns.

Every scalar arrives as the text that was typed, and its field's type decides what it means. A field that defaults
to None is left alone when omitted.
"""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self, override

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    GetJsonSchemaHandler,
    model_validator,
)
from pydantic_core import CoreSchema, core_schema

from reconciler.coder.text import trim


class Spec(BaseModel):
    # A schema is built when first used, so a run pays only for the kinds and blocks in its file.
    model_config = ConfigDict(extra="forbid", defer_build=True, protected_namespaces=(), allow_inf_nan=False)

    hints: ClassVar[Mapping[str, str]] = {}
    """What to do about a key that does not belong here, where the nearest name would not say."""

    @classmethod
    @override
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler, /) -> CoreSchema:
        """A block inside another keeps its own schema, so that too is built only if a file has the block."""
        if handler.field_name is None:
            return handler(source)
        name = f"{cls.__module__}.{cls.__name__}"  # gives it a place under the JSON Schema's $defs
        return core_schema.no_info_plain_validator_function(cls.model_validate, ref=name)

    @classmethod
    @override
    def __get_pydantic_json_schema__(cls, schema: CoreSchema, handler: GetJsonSchemaHandler, /) -> dict[str, Any]:
        """Describes the block itself, where another holds only a call to it."""
        if schema["type"] != "function-plain":
            return handler(schema)
        cls.model_rebuild()
        return handler(cls.__pydantic_core_schema__)


def about(description: str, default: Any = None, **rules: Any) -> Any:
    return Field(default, description=description, **rules)


def required(description: str, **rules: Any) -> Any:
    return Field(description=description, **rules)


def _without_exponent(value: Any) -> Any:
    if isinstance(value, str) and "e" in value.lower():
        try:
            return float(value)
        except ValueError:
            pass
    return value


Trimmed = Annotated[str, AfterValidator(trim)]
Int64 = Annotated[int, Field(ge=-(2**63), lt=2**63), BeforeValidator(_without_exponent)]


class TextSpec(Spec):
    """A text, from a file or written in place."""

    file: str | None = about("A .md, .txt or .j2 file, relative to this one. Only .j2 files are templates.")
    text: str | None = about("The text itself, in place of `file`.")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.file is not None and self.text is not None:
            raise ValueError("give `file` or `text`, not both. In an environment, `file: null` removes the other.")
        if self.file is None and self.text is None:
            raise ValueError('give `file` or `text`. For no text at all, write `text: ""`.')
        return self
