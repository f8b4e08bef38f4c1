"""A document as one self-contained web page."""

import base64
import re
from functools import partial

from markupsafe import Markup, escape

from bencox.report.document import Document, Figure, Section, Table, name_of
from bencox.report.grid import columns_of
from bencox.report.templates import template, writable


def _embedded(figure: Figure) -> str:
    return "data:image/png;base64," + base64.b64encode(figure.file.read_bytes()).decode()


def _anchor(part: Section | Table | Figure) -> str:
    return name_of(part).lower().replace(" ", "-")


def _linked(targets: dict[str, str], text: str) -> Markup:
    """With a link wherever it names one of the `targets`."""
    pieces = re.split(r"((?:Section|Table|Figure) \d+(?:\.\d+)?|[\w/-]+(?:\.\w+)+)", writable(text))
    link = Markup('<a href="{}">{}</a>')
    return Markup().join(
        link.format(targets[own], own) if own in targets else escape(own) for own in pieces
    )


def page_of(document: Document) -> str:
    numbered = (own for own in document.parts if isinstance(own, Section | Table | Figure))
    targets = {name_of(own): f"#{_anchor(own)}" for own in numbered}
    return template("report.html").render(
        document=document,
        image=_embedded,
        columns_of=columns_of,
        anchor=_anchor,
        linked=partial(_linked, targets | {file: file for file in document.files}),
    )
