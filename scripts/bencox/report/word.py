"""A document as a Word file: a zip of the XML templates under workflow/report/docx/."""

import struct
import zipfile

from bencox.files import PathLike, atomic_write
from bencox.report.document import Document, Figure, Table
from bencox.report.grid import Column, columns_of, panels, widths
from bencox.report.templates import template

# Word measures text in twips, of 1/20 point, and pictures in EMUs. The page is A4.
TEXT_WIDTH, TALLEST_FIGURE = 9638, 11_500
CHARACTER_WIDTH = 86  # of a digit in a table, nearly
EMUS_PER_TWIP = 635
TEMPLATES = {
    "[Content_Types].xml": "content_types.xml",
    "_rels/.rels": "package_relations.xml",
    "word/document.xml": "document.xml",
    "word/_rels/document.xml.rels": "document_relations.xml",
    "word/styles.xml": "styles.xml",
    "word/numbering.xml": "numbering.xml",
    "word/settings.xml": "settings.xml",
    "word/footer.xml": "footer.xml",
}


def _panels(table: Table) -> list[list[tuple[Column, int]]]:
    """Each one's columns, with their widths in twips."""
    room = TEXT_WIDTH // CHARACTER_WIDTH
    return [
        [
            (column, int(width * CHARACTER_WIDTH))
            for column, width in zip(panel, widths(panel, room), strict=True)
        ]
        for panel in panels(columns_of(table), room)
    ]


def _extent(figure: Figure) -> tuple[int, int]:
    """Its width and height in EMUs."""
    across, down = struct.unpack(">II", figure.file.read_bytes()[16:24])  # of the PNG's header
    scale = min(TEXT_WIDTH * figure.width / 100 / across, TALLEST_FIGURE / down) * EMUS_PER_TWIP
    return round(across * scale), round(down * scale)


def write_docx(document: Document, path: PathLike) -> None:
    figures = [part for part in document.parts if isinstance(part, Figure)]
    given = {"document": document, "figures": figures, "panels": _panels, "extent": _extent}
    members = {
        name: template(f"docx/{source}").render(given).encode()
        for name, source in TEMPLATES.items()
    }
    members |= {f"word/media/figure{own.number}.png": own.file.read_bytes() for own in figures}
    with atomic_write(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        for name, content in members.items():
            # A ZipInfo has a fixed date, so that the same report is the same file.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
