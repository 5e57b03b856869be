"""Frozen dataclasses that describe and check their own fields.

One declaration gives a Python argument, a YAML key and a ROS parameter. A nested class gives
dotted keys, such as `model.pole_length`.
"""

import dataclasses
import functools
import math
import numbers
import re
import typing
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, ClassVar, TypeVar

from polestep.settings.errors import UserError, one_line, suggest

S = TypeVar("S", bound="Settings")
N = TypeVar("N", bound="Named[Any]")

ANY_NAME = "NAME"  # in a key, stands for any member of a Named group

_THOUSANDTHS = {"m": "lengths are in metres", "kg": "masses are in kilograms"}
_THOUSANDTHS |= {"s": "times are in seconds", "m/s": "speeds are in metres per second"}
_FAR_BEYOND = 10  # times its limit; a value nearer than that may well be meant as it stands
_types: Callable[[type], dict[str, Any]] = functools.cache(typing.get_type_hints)
TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class SettingError(UserError):
    """A bad value. Reads as `key` followed by `problem`."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(key, problem)
        self.key, self.problem = key, problem

    def __str__(self) -> str:
        return one_line(f"{self.key} {self.problem}")


@dataclasses.dataclass(frozen=True)
class Spec:
    """What a field means and may hold. Bounds apply to each number of a list."""

    description: str
    unit: str = ""
    above: float | None = None
    low: float | None = None
    high: float | None = None
    choices: Sequence[Any] = ()
    live: bool = False  # may change while a node runs
    is_file: bool = False  # the loader makes a relative path absolute


def setting(default: Any, description: str, unit: str = "", **rules: Any) -> Any:
    """Declare a field; `rules` are those of Spec. See WithDerived for a default of None."""
    return dataclasses.field(default=default, metadata={"spec": Spec(description, unit, **rules)})


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    """Converts each field to its annotated type, and checks it against its Spec.

    The types are float, int, bool, str, a tuple of floats or of names, other Settings, and Named
    settings. A subclass checks fields against each other in `_check`. A field with `init=False`
    is no parameter, and is made in `_derive`.
    """

    def __post_init__(self) -> None:
        for field in _fields(self):
            value = getattr(self, field.name)
            if "spec" in field.metadata and not (value is None and field.default is None):
                kind, spec = _types(type(self))[field.name], field.metadata["spec"]
                object.__setattr__(self, field.name, _convert_field(field.name, value, kind, spec))
        self._derive()
        self._check()

    def _derive(self) -> None:
        """Fill in the fields that follow from others."""

    def _check(self) -> None:
        """Raise SettingError if the fields do not fit together."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class WithDerived(Settings):
    """Settings in which a field that is left at None is derived from the others.

    It is derived again when `dataclasses.replace` changes them. `replace` passes on the old value
    itself, and `_derived` with it, which is how that value is told from one that was chosen.
    """

    _derived: dataclasses.InitVar[Mapping[str, Any] | None] = None

    def __post_init__(self, _derived: Mapping[str, Any] | None) -> None:
        for name, value in (_derived or {}).items():
            if getattr(self, name) is value:
                object.__setattr__(self, name, None)
        super().__post_init__()

    def _derived_values(self) -> dict[str, Any]:
        """Return the value that each such field takes when it is left out."""
        raise NotImplementedError

    def _derive(self) -> None:
        derived = {k: v for k, v in self._derived_values().items() if getattr(self, k) is None}
        vars(self).update(derived, _derived=derived)

    def __getstate__(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in _fields(self)}
        return values | dict.fromkeys(vars(self)["_derived"])

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__(None)


class Named(Mapping[str, S]):
    """Settings of one class by name, such as a robot's joints. Their keys are `NAME.FIELD`.

    A key with a new name makes a new member, which starts as `blank`.
    """

    blank: ClassVar[Any]

    def __init__(self, members: Mapping[str, S]) -> None:
        self._members = dict(members)

    def __getitem__(self, name: str) -> S:
        return self._members[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)

    def __hash__(self) -> int:
        return hash(frozenset(self._members.items()))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._members})"

    def new_member(self, name: str) -> Any:
        """Return what a member of this name starts as."""
        return self.blank

    def updated(self: N, values: Mapping[str, Any]) -> N:
        """Return a copy with the values of these dotted keys. Other keys are passed over."""
        names = (key.partition(".")[0] for key in values)
        members = {**self, **{name: self.new_member(name) for name in names}, **self}
        return type(self)({name: _group(name, type(m), values, m) for name, m in members.items()})


def build(cls: type[S], values: Mapping[str, Any], base: S | None = None) -> S:
    """Make `cls` from dotted keys, on top of `base` or the defaults. Other keys are passed over."""
    _check_declaration(cls)
    arguments = {}
    for field in _fields(cls):
        if "spec" not in field.metadata:
            default = getattr(base or cls, field.name, None)
            arguments[field.name] = _group(field.name, _types(cls)[field.name], values, default)
        elif field.name in values:
            arguments[field.name] = values[field.name]
    return dataclasses.replace(base, **arguments) if base else cls(**arguments)


def _fields(settings: Any) -> list[dataclasses.Field[Any]]:
    return [field for field in dataclasses.fields(settings) if field.init]


def _check_declaration(cls: type[Settings]) -> None:
    """Name the two slips that are easy to make in a class of one's own."""
    for base in cls.__mro__:
        if any(isinstance(value, dataclasses.Field) for value in vars(base).values()):
            raise UserError(f"put @dataclass(frozen=True, kw_only=True) above {base.__name__}")
    for field in _fields(cls):
        kind = _types(cls)[field.name]
        is_group = isinstance(field.default, Named) or dataclasses.is_dataclass(kind)
        if "spec" not in field.metadata and not is_group:
            raise UserError(
                f"{cls.__name__}.{field.name} is not a parameter yet; "
                f'write its default as setting({field.default!r}, "What it means")'
            )


def _group(name: str, kind: Any, values: Mapping[str, Any], base: Any) -> Any:
    """Make the nested settings whose keys start with `name`."""
    prefix = f"{name}."
    inner = {k.removeprefix(prefix): v for k, v in values.items() if k.startswith(prefix)}
    try:
        return base.updated(inner) if isinstance(base, Named) else build(kind, inner, base)
    except SettingError as error:
        raise SettingError(prefix + error.key, error.problem) from None


def truth(key: str, value: object) -> bool:
    """Read a true or false that belongs to no class."""
    return bool(_convert_field(key, value, bool, Spec("")))


def read_number(key: str, value: object, unit: str = "", **rules: Any) -> float:
    """Read a finite number that belongs to no class; `rules` are those of Spec."""
    return float(_convert_field(key, value, float, Spec("", unit, **rules)))


def read_names(key: str, value: object) -> tuple[str, ...]:
    """Read a list of names that belongs to no class."""
    return tuple(_convert_field(key, value, tuple[str, ...], Spec("")))


def convert(cls: type[Settings], key: str, value: Any) -> Any:
    """Return one value with the type that a class gives its dotted key, or raise SettingError."""
    fields = {name: (field, kind) for name, field, kind in _walk(cls, "", any_name=True)}
    field, kind = fields[as_declared(key, fields)]
    converted = _convert_field(key, value, kind, field.metadata["spec"])
    return list(converted) if isinstance(converted, tuple) else converted


def specs(settings: Settings | type[Settings], any_name: bool = False) -> dict[str, Spec]:
    """Return every dotted key with its Spec. `any_name` adds those with ANY_NAME in them."""
    return {key: field.metadata["spec"] for key, field, _ in _walk(settings, "", any_name)}


def as_declared(key: str, known: Collection[str]) -> str:
    """Put ANY_NAME for a new member's name in a key, if that is how `known` has its group."""
    group, *inner = key.split(".")
    start = f"{group}.{ANY_NAME}."
    if inner and key not in known and any(other.startswith(start) for other in known):
        return ".".join([group, ANY_NAME, *inner[1:]])
    return key


def derivable_keys(cls: type[Settings]) -> list[str]:
    """Return the dotted keys whose values are derived from others, unless they are given."""
    return [key for key, field, _ in _walk(cls, "") if field.default is None]


def derived_keys(settings: Settings) -> list[str]:
    """Return the dotted keys whose values were derived in these settings."""
    found = []
    for key in derivable_keys(type(settings)):
        *groups, name = key.split(".")
        owner = functools.reduce(getattr, groups, settings)
        if name in vars(owner)["_derived"]:
            found.append(key)
    return found


def flatten(settings: Settings | Named[Any]) -> dict[str, Any]:
    """Return every dotted key with its value. Tuples become lists, as ROS and YAML want them."""
    if isinstance(settings, Named):
        parts = dict(settings)
    else:
        parts = {f.name: getattr(settings, f.name) for f in _fields(settings)}
    values: dict[str, Any] = {}
    for name, part in parts.items():
        if isinstance(part, Settings | Named):
            values |= {f"{name}.{key}": value for key, value in flatten(part).items()}
        else:
            values[name] = list(part) if isinstance(part, tuple) else part
    return values


def _walk(
    settings: Settings | type[Settings], prefix: str, any_name: bool = False
) -> Iterator[tuple[str, dataclasses.Field[Any], Any]]:
    """Yield each dotted key with its field and its type."""
    cls = settings if isinstance(settings, type) else type(settings)
    for field in _fields(cls):
        if "spec" in field.metadata:
            yield prefix + field.name, field, _types(cls)[field.name]
        elif isinstance(field.default, Named):
            new = {ANY_NAME: field.default.blank} if any_name else {}
            for name, member in {**getattr(settings, field.name), **new}.items():
                yield from _walk(type(member), f"{prefix}{field.name}.{name}.")
        else:
            yield from _walk(_types(cls)[field.name], f"{prefix}{field.name}.")


def _convert_field(key: str, value: Any, kind: Any, spec: Spec) -> Any:
    try:
        return _convert(value, kind, spec)
    except ValueError as problem:
        raise SettingError(key, f"is {_show(value)}, {problem}") from None


def _convert(value: Any, kind: Any, spec: Spec) -> Any:
    if items := typing.get_args(kind):
        if items[0] is str:
            return _names(value)
        is_list = hasattr(value, "__len__") and not isinstance(value, str)
        if ... in items and not is_list:
            if isinstance(value, str) and len(value.split()) != 1:
                raise ValueError("but must be a list of numbers in brackets")
            value = [value]  # for one motor, say
        if ... not in items and not (is_list and len(value) == len(items)):
            raise ValueError(f"but must be a list of {len(items)} numbers in brackets")
        return tuple(_convert(item, float, spec) for item in value)
    if kind is bool:
        if str(value).strip().lower() not in TRUTH:
            raise ValueError("but must be true or false")
        return TRUTH[str(value).strip().lower()]
    if kind is not str:
        value = _number(value, kind, spec)
    elif not isinstance(value, str):
        raise ValueError("but must be text")
    if spec.choices and value not in spec.choices:
        raise ValueError(f"which is unknown; {suggest(str(value), map(str, spec.choices))}")
    return value


def _names(value: Any) -> tuple[str, ...]:
    """Take a list, or names with commas between them."""
    names = value.split(",") if isinstance(value, str) else value
    if not isinstance(names, Sequence) or not all(isinstance(name, str) for name in names):
        raise ValueError("but must be a list of names in brackets")
    names = [name for name in (name.strip(" '\"") for name in names) if name]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"which has {repeated[0]} twice; list each name once")
    return tuple(names)


def _number(value: Any, kind: type, spec: Spec) -> float:
    if isinstance(value, str) and re.fullmatch(r"[-+]?\d+,\d+", value):
        raise ValueError("but a number takes a decimal point and no comma")
    try:
        if isinstance(value, bool) or not isinstance(value, str | numbers.Real):
            raise ValueError
        number = float(value.replace("−", "-") if isinstance(value, str) else value)
    except (ValueError, OverflowError):
        unit = f" (in {spec.unit}, written without the unit)" if spec.unit else ""
        raise ValueError(f"but must be a number{unit}") from None
    if not math.isfinite(number):
        raise ValueError("but must be finite")
    if kind is int and not number.is_integer():
        raise ValueError("but must be a whole number")
    if problem := _out_of_bounds(number, spec):
        raise ValueError(problem + _unit_hint(number, spec))
    return int(number) if kind is int else number


def _unit_hint(number: float, spec: Spec) -> str:
    """Guess the unit that a number out of bounds was written in, or return nothing."""
    if spec.unit == "rad" and not _out_of_bounds(math.radians(number), spec):
        return f"; angles are in radians, and {number:g}° is {math.radians(number):.3f}"
    far_beyond = spec.high is not None and abs(number) >= _FAR_BEYOND * spec.high
    if spec.unit in _THOUSANDTHS and far_beyond and not _out_of_bounds(number / 1000, spec):
        return f"; {_THOUSANDTHS[spec.unit]}; did you mean {number / 1000:g}?"
    return ""


def _out_of_bounds(number: float, spec: Spec) -> str:
    if spec.above is not None and number <= spec.above:
        return f"but must be above {spec.above:g} {spec.unit}".rstrip()
    if spec.low is not None and number < spec.low:
        return f"but must be at least {spec.low:g} {spec.unit}".rstrip()
    if spec.high is not None and number > spec.high:
        return f"but must be at most {spec.high:g} {spec.unit}".rstrip()
    return ""


def _show(value: Any) -> str:
    if isinstance(value, list | tuple):
        text = f"[{', '.join(map(_show, value[:9]))}]"
    else:
        text = f"{value:.10g}" if isinstance(value, float) else str(value)
    return (text if len(text) <= 80 else f"{text[:77]}...") or "empty"
