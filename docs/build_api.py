"""Write docs/api.md from the docstrings of the public names."""

import importlib
import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import attrs

PAGE = Path(__file__).with_name("api.md")
MODULES = [
    f"asset_clusters{suffix}"
    for suffix in (
        *("", ".analysis", ".io", ".plot"),
        *(".adapters", ".adapters.sklearn", ".adapters.skfolio", ".testing"),
    )
]


def render() -> str:
    """The whole page."""
    lines = ["# API reference", "", "Built from the docstrings by `make docs`.", ""]
    for module in map(importlib.import_module, MODULES):
        lines += [f"## `{module.__name__}`", ""]
        for name in sorted(getattr(module, "__all__", None) or _defined_in(module), key=str.lower):
            value = getattr(module, name)
            if (inspect.isclass(value) or inspect.isfunction(value)) and _is_ours(value):
                call = f"`{name}{parameters}`" if (parameters := _parameters(value)) else ""
                lines += [f"### `{name}`", "", call, "", *_prose(value)]
                lines += _members(value) if inspect.isclass(value) else []
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines))


def _defined_in(module: object) -> list[str]:
    own = inspect.getmembers(module, lambda value: inspect.getmodule(value) is module)
    return [name for name, _ in own if not name.startswith("_")]


def _is_ours(value: object) -> bool:
    return getattr(value, "__module__", "").startswith("asset_clusters.")


def _parameters(value: object) -> str:
    if inspect.isclass(value) and (issubclass(value, Exception) or inspect.isabstract(value)):
        return ""
    fields = {field.alias: field for field in attrs.fields(value)} if attrs.has(value) else {}
    shown = []
    for name, parameter in inspect.signature(value).parameters.items():
        if parameter.kind is parameter.KEYWORD_ONLY and not any(s[0] == "*" for s in shown):
            shown.append("*")
        if name not in ("self", "cls"):
            stars = {parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**"}
            default = (
                fields[name].default if parameter.default is attrs.NOTHING else parameter.default
            )
            shown.append(stars.get(parameter.kind, "") + name + _default(default))
    return f"({', '.join(shown)})"


def _default(value: object) -> str:
    if value is inspect.Parameter.empty:
        return ""
    if isinstance(value, attrs.Factory):
        return f"={value.factory.__name__}()" if inspect.isclass(value.factory) else "=..."
    is_plain = isinstance(value, str | int | float | tuple | None)
    return f"={value!r}" if is_plain else f"={type(value).__name__}(...)"


def _prose(value: object) -> Iterator[str]:
    """A docstring as Markdown: the entries under a heading such as `Args:` become a list."""
    is_list = False
    for line in (inspect.getdoc(value) or "").splitlines():
        if re.fullmatch(r"[A-Z]\w+:", line):
            is_list = True
        elif is_list and line:
            yield re.sub(r"^    (\w+):", r"- `\1`:", line).replace(" " * 8, "  ", 1)
        else:
            is_list = False
            yield line
    yield ""


def _members(cls: type) -> list[str]:
    lines = []
    for name, member in vars(cls).items():
        is_attribute = isinstance(member, property | cached_property)
        is_method = inspect.isfunction(member) or isinstance(member, classmethod)
        if not name.startswith("_") and (is_attribute or is_method) and member.__doc__:
            call = "" if is_attribute else _parameters(getattr(cls, name))
            lines.append(f"- `.{name}{call}`: {' '.join(member.__doc__.split())}")
    return [*lines, ""]


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
