"""Fill the templates. Every value is escaped, so users' text stays text."""

import base64
import hashlib
import math
from functools import cache
from importlib.resources import files

import jinja2
from markupsafe import Markup

from asset_clusters.core.text import counted, printable

_MISSING = "\N{EN DASH}"


def render(**facts: object) -> str:
    """The page, from the names that its templates use."""
    script, style = _read("page.js"), _read("page.css")
    # The browser runs no script but the one with this digest.
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    template = _environment().get_template("page.html")
    return template.render(facts, script=script, style=style, digest=digest)


def _read(name: str) -> Markup:
    return Markup((files(__package__) / "templates" / name).read_text("utf-8"))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters |= {
        "counted": counted,
        "figure": _figure,
        "plain": _plain,
        "kind": lambda part: type(part).__name__,
    }
    return environment


def _figure(value: float, form: str = ".2f") -> str:
    return (
        _MISSING if math.isnan(value) else format(value, f"z{form}").replace("-", "\N{MINUS SIGN}")
    )


def _plain(value: object) -> Markup:
    """Text that keeps its line breaks."""
    return Markup("\n").join(map(printable, str(value).split("\n")))
