"""A document as one self-contained web page."""

import base64

from bencox.report.document import Document, Figure
from bencox.report.grid import columns_of
from bencox.report.templates import template


def _embedded(figure: Figure) -> str:
    return "data:image/png;base64," + base64.b64encode(figure.file.read_bytes()).decode()


def page_of(document: Document) -> str:
    return template("report.html").render(document=document, image=_embedded, columns_of=columns_of)
