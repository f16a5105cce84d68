"""Extensions of Griffe, which reads the docstrings for the reference."""

import inspect
import logging
from typing import Any

import attrs
import griffe


class StrictDocstrings(griffe.Extension):
    """Stops the build at a faulty docstring, which `--strict` alone would only print."""

    def __init__(self) -> None:
        logging.getLogger("mkdocs.plugins.griffe").addFilter(_refuse_warnings)


class DoctestExamples(griffe.Extension):
    """Shows an `Example:` section as code. Griffe does that only for the heading `Examples:`."""

    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring:
            obj.docstring.value = obj.docstring.value.replace("\nExample:\n", "\nExamples:\n")


class AttrsSignatures(griffe.Extension):
    """Adds the constructor that attrs writes at run time, which is not in the source."""

    def on_class(self, *, cls: griffe.Class, **_: Any) -> None:
        is_attrs = any(mark.callable_path.startswith("attrs.") for mark in cls.decorators)
        if not is_attrs or "__init__" in cls.members:
            return
        real = griffe.dynamic_import(cls.path)
        fields = {field.alias: field for field in attrs.fields(real)}
        has_private = any(field.name.startswith("_") for field in fields.values())
        if inspect.isabstract(real) or (has_private and "Args:" not in real.__doc__):
            return  # Users do not call this constructor.
        parameters = [
            griffe.Parameter(
                name,
                kind=griffe.ParameterKind[parameter.kind.name.lower()],
                annotation=getattr(cls.all_members.get(fields[name].name), "annotation", None),
                default=_default(fields[name].default),
            )
            for name, parameter in inspect.signature(real).parameters.items()
        ]
        instance = griffe.Parameter("self", kind=griffe.ParameterKind.positional_or_keyword)
        constructor = griffe.Function(
            "__init__", parameters=griffe.Parameters(instance, *parameters)
        )
        cls.set_member("__init__", constructor)


def _refuse_warnings(record: logging.LogRecord) -> bool:
    if record.levelno >= logging.WARNING:
        raise ValueError(record.getMessage())
    return True


def _default(value: Any) -> str | None:
    """A default as a reader would type it. A part is shortened, since it prints as a tree."""
    if value is attrs.NOTHING:
        return None
    if hasattr(value, "factory"):
        return "..." if value.takes_self else _default(value.factory())
    if attrs.has(type(value)):
        return f"{type(value).__name__}({'' if value == type(value)() else '...'})"
    return repr(value)
