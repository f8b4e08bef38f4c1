"""The parts of a report, and their numbering. Both the page and the Word file are made of these.

All text is plain: whoever renders a part escapes it. A `key` says what a part is about, so that
the TRIPOD+AI table can cite it. Several parts may share one.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import pandas as pd
from docx.image.image import Image

from bencox.report.advice import without_advice


@dataclass(frozen=True)
class Section:
    """A heading. It is dropped if nothing stands under it."""

    key: str
    title: str
    level: Literal[1, 2] = 2  # 1 is a chapter, such as Performance
    number: str = ""  # given by `Document`


@dataclass(frozen=True)
class Paragraph:
    text: str
    small: bool = False


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Facts:
    items: Mapping[str, str]  # by heading


@dataclass(frozen=True)
class Note:
    """A box that stands out from the text. What precedes a paragraph's line break is bold."""

    paragraphs: Sequence[str] = ()
    items: Sequence[str] = ()
    title: str = ""
    kind: Literal["answer", "note", "alert"] = "note"


@dataclass(frozen=True, eq=False)
class Table:
    """It is dropped if it has no rows. The first column names the rows. What follows a line break
    in a cell, such as an interval, is set smaller, and on a page in brackets."""

    key: str
    title: str
    frame: pd.DataFrame
    note: str = ""  # follows the title
    footnotes: Sequence[str] = ()
    prose: bool = False  # the cells are sentences, not numbers
    number: str = ""


@dataclass(frozen=True)
class Figure:
    key: str
    title: str
    file: Path  # a PNG
    note: str = ""
    pdf: str = ""  # its path from the report
    number: str = ""

    @property
    def inches(self) -> float:
        """The width that its letters were sized for."""
        return Image.from_file(str(self.file)).width.inches


@dataclass(frozen=True)
class Formula:
    """Text whose line breaks and spaces are kept."""

    text: str


@dataclass(frozen=True)
class Listing:
    """Long text that the page folds away. The Word file leaves it out."""

    title: str
    text: str


Part = Section | Paragraph | Bullets | Facts | Note | Table | Figure | Formula | Listing


def _is_empty(part: Part) -> bool:
    if isinstance(part, Table):
        return part.frame.empty
    if isinstance(part, Note):
        return not (part.paragraphs or part.items)
    if isinstance(part, Bullets):
        return not part.items
    return isinstance(part, Paragraph | Formula) and not part.text


def _belongs_under(part: Part, heading: Section) -> bool:
    return not isinstance(part, Section) or part.level > heading.level


def _with_content(parts: Iterable[Part]) -> list[Part]:
    kept: list[Part] = []
    for part in reversed([part for part in parts if not _is_empty(part)]):
        if not isinstance(part, Section) or (kept and _belongs_under(kept[-1], part)):
            kept.append(part)
    return kept[::-1]


def _for_readers(part: Part) -> Part:
    if isinstance(part, Note):
        return replace(part, items=list(dict.fromkeys(map(without_advice, part.items))))
    if isinstance(part, Table):
        return replace(part, footnotes=list(map(without_advice, part.footnotes)))
    return part


def _numbered(parts: Iterable[Part]) -> Iterable[Part]:
    counts: Counter[type] = Counter()
    chapter = section = 0
    for part in parts:
        if isinstance(part, Section):
            chapter, section = (chapter + 1, 0) if part.level == 1 else (chapter, section + 1)
            part = replace(part, number=f"{chapter}.{section}" if section else str(chapter))
        elif isinstance(part, Table | Figure):
            counts[type(part)] += 1
            part = replace(part, number=str(counts[type(part)]))
        yield part


def name_of(part: Section | Table | Figure) -> str:
    """As in "Table 3"."""
    return f"{type(part).__name__} {part.number}"


class Document:
    """Without the empty parts, and with its sections, tables and figures numbered in order."""

    def __init__(self, title: str, parts: Iterable[Part], files: Sequence[str] = ()) -> None:
        """`files` lie beside it, so that a page can link to those that it names."""
        self.title, self.files = title, files
        self.parts = list(_numbered(_with_content(map(_for_readers, parts))))

    def find(self, *keys: str) -> list[Section | Table | Figure]:
        return [
            part
            for part in self.parts
            if isinstance(part, Section | Table | Figure) and part.key in keys
        ]
