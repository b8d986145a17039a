"""Building blocks for the part of the file that a kind owns.

Every scalar arrives as the text that was typed, and its field's type decides what it means. A field that defaults
to None is unmanaged when omitted.

pydantic's core does the validating, and pydantic makes the JSON Schema from the same description. A `Spec` is no
`BaseModel`, since loading that and defining the classes took a third of a small run.
"""

from collections.abc import Callable, Mapping
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    ClassVar,
    Literal,
    NamedTuple,
    Self,
    TypeAliasType,
    cast,
    dataclass_transform,
    get_args,
    get_origin,
    override,
)

lazy from pydantic_core import SchemaValidator

from reconciler.base.importing import import_lightly
from reconciler.coder.text import trim

REQUIRED = sentinel("REQUIRED")
_validators: dict[type, SchemaValidator] = {}

type Schema = dict[str, Any]
"""One of `pydantic_core.core_schema`'s."""
type Step = Callable[[Schema], Schema]
"""What `Annotated` may add to a type."""
type Nested = Callable[[type[Spec]], Schema]
"""Describes a block that lies in another."""


class SpecField(NamedTuple):
    key: str
    """In the file."""
    default: Any = REQUIRED
    description: str = ""
    limits: Mapping[str, Any] = frozendict()


def about(description: str, default: Any = None, alias: str = "", **limits: Any) -> Any:
    return SpecField(alias, default, description, limits)


def required(description: str, **limits: Any) -> Any:
    return SpecField("", REQUIRED, description, limits)


@dataclass_transform(kw_only_default=True)
class Spec:
    __slots__ = ("__dict__", "given")

    hints: ClassVar[Mapping[str, str]] = {}
    """What to do about a key that does not belong here, where the nearest name would not say."""
    spec_fields: ClassVar[Mapping[str, SpecField]] = {}
    _defaults: ClassVar[dict[str, Any]]
    _mutable: ClassVar[list[str]]

    @override
    def __init_subclass__(cls) -> None:
        own = {name: value for name, value in vars(cls).items() if isinstance(value, SpecField)}
        cls.spec_fields = {**cls.spec_fields, **{name: f._replace(key=f.key or name) for name, f in own.items()}}
        cls._defaults = {name: field.default for name, field in cls.spec_fields.items()}
        cls._mutable = [name for name, default in cls._defaults.items() if isinstance(default, list | dict)]

    def __init__(self, **values: Any) -> None:
        self.given = values.keys()
        self.__dict__ = self._defaults | {name: self._defaults[name].copy() for name in self._mutable} | values
        self.verify()

    @override
    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(self) == vars(other)

    def verify(self) -> None:
        """Raises ValueError if the fields do not go together."""

    @classmethod
    def parse(cls, data: Any) -> Self:
        """Raises pydantic's ValidationError, with every problem."""
        if cls not in _validators:
            import_lightly("pydantic_core")  # it imports `core_schema`, a sixth of a small run, for annotations alone
            _validators[cls] = SchemaValidator(cast(Any, _block_schema(cls, _on_first_use)))
        spec: Self = _validators[cls].validate_python(data)
        return spec

    def dump(self) -> dict[str, Any]:
        """The fields that were given, as plain data."""
        return {name: _plain(value) for name, value in vars(self).items() if name in self.given}


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(part) for key, part in value.items()}
    return list(map(_plain, value)) if isinstance(value, list) else value.dump() if isinstance(value, Spec) else value


def type_of(spec: type[Spec], name: str) -> Any:
    return next(own[name] for base in spec.__mro__ if name in (own := getattr(base, "__annotations__", {})))


def whole_schema(spec: type[Spec]) -> Schema:
    return _block_schema(spec, whole_schema)


def _on_first_use(spec: type[Spec]) -> Schema:
    """Most files use few of the blocks that a model may hold. The core adds the outer path to the inner errors."""
    return {"type": "function-plain", "function": {"type": "no-info", "function": spec.parse}}


def _schema_of(annotation: Any, nested: Nested) -> Schema:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if isinstance(annotation, TypeAliasType):
        return _schema_of(annotation.__value__, nested)
    if origin is Annotated:
        schema = _schema_of(arguments[0], nested)
        for step in arguments[1:]:
            schema = step(schema)
        return schema
    if origin is UnionType:
        [inner] = set(arguments) - {NoneType}
        return {"type": "nullable", "schema": _schema_of(inner, nested)}
    if origin is Literal:
        return {"type": "literal", "expected": list(arguments)}
    if origin is list:
        return {"type": "list", "items_schema": _schema_of(arguments[0], nested)}
    if origin is dict:
        return {"type": "dict", "keys_schema": {"type": "str"}, "values_schema": _schema_of(arguments[1], nested)}
    if issubclass(annotation, Spec):
        return nested(annotation)
    return {"type": annotation.__name__.lower()} | ({"allow_inf_nan": False} if annotation is float else {})


def _block_schema(spec: type[Spec], nested: Nested) -> Schema:
    fields = {}
    for name, (key, default, description, limits) in spec.spec_fields.items():
        notes = {"description": description} | ({} if default in (None, REQUIRED) else {"default": default})
        schema = limited(**limits)(_schema_of(type_of(spec, name), nested))
        field = {"type": "typed-dict-field", "schema": schema, "required": default is REQUIRED, "validation_alias": key}
        fields[name] = described(**notes)(field)
    block = {"type": "typed-dict", "fields": fields, "extra_behavior": "forbid"}
    made = after(lambda values: spec(**values))(described(description=spec.__doc__)(block) if spec.__doc__ else block)
    return made | {"ref": spec.__name__}


def after(function: Callable[[Any], Any]) -> Step:
    """The function gets the validated value, and may raise ValueError."""
    return lambda inner: {
        "type": "function-after",
        "function": {"type": "no-info", "function": function},
        "schema": inner,
    }


def before(function: Callable[[Any], Any]) -> Step:
    return lambda inner: after(function)(inner) | {"type": "function-before"}


def limited(**limits: Any) -> Step:
    """Such as `ge` and `max_length`, on the value as it is typed."""

    def step(schema: Schema) -> Schema:
        return schema | ({"schema": step(schema["schema"])} if limits and "schema" in schema else limits)

    return step


def described(**keywords: Any) -> Step:
    """Adds to the JSON Schema."""
    return lambda schema: schema | {"metadata": {"pydantic_js_updates": keywords}}


def _without_exponent(value: Any) -> Any:
    if isinstance(value, str) and "e" in value.lower():
        try:
            return float(value)
        except ValueError:
            pass
    return value


Trimmed = Annotated[str, after(trim)]
Int64 = Annotated[int, limited(ge=-(2**63), lt=2**63), before(_without_exponent)]


class TextSpec(Spec):
    """A text, from a file or written in place."""

    file: str | None = about("A .md, .txt or .j2 file, relative to this one. Only .j2 files are templates.")
    text: str | None = about("The text itself, in place of `file`.")

    @override
    def verify(self) -> None:
        if self.file is not None and self.text is not None:
            raise ValueError("give `file` or `text`, not both. In an environment, `file: null` removes the other.")
        if self.file is None and self.text is None:
            raise ValueError('give `file` or `text`. For no text at all, write `text: ""`.')
