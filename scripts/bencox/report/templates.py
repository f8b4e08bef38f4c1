"""The templates under workflow/report/, set up so that users' text stays text."""

import re
from functools import cache

import jinja2
from markupsafe import Markup

from bencox.project import WORKFLOW
from bencox.report.document import name_of

# XML has no way to write these, and Word refuses a file that holds one.
UNWRITABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def writable(text: str) -> str:
    return UNWRITABLE.sub("\N{REPLACEMENT CHARACTER}", text)


def _finalize(value: object) -> object:
    return writable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@cache
def template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(WORKFLOW / "report"),
        autoescape=True,
        finalize=_finalize,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.globals.update(name_of=name_of, kind_of=lambda part: type(part).__name__)
    return environment.get_template(name)
