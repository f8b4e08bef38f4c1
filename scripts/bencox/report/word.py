"""A document as a Word file."""

import io
import zipfile
from copy import deepcopy

import docx
from docx.document import Document as WordFile
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.table import WD_CELL_VERTICAL_ALIGNMENT
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.image.image import Image
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.oxml.xmlchemy import BaseOxmlElement
from docx.shared import Pt, Twips
from docx.text.paragraph import Paragraph as WordParagraph

from bencox.files import PathLike, atomic_write
from bencox.report import document as parts
from bencox.report.grid import Column, columns_of, panels, widths
from bencox.report.templates import writable

# In twips, of 1/20 point. The page is A4.
PAGE_WIDTH, PAGE_HEIGHT, MARGIN, TALLEST_FIGURE = 11_906, 16_838, 1134, 11_500
TEXT_WIDTH, TWIPS_PER_INCH = PAGE_WIDTH - 2 * MARGIN, 1440
CHARACTER_WIDTH = 86  # of a digit in a table, nearly
ROWS_KEPT_TOGETHER = 16
STYLES = {  # in points: the letters' size, and the space before and after
    "Normal": (10, 0, 6),
    "Title": (18, 0, 8),
    "Heading 1": (14, 18, 6),
    "Heading 2": (11.5, 14, 6),
    "Caption": (9, 10, 5),
    "List Bullet": (10, 0, 3),
    "Small": (8.5, 3, 3),
    "Formula": (8.5, 0, 6),
    "Figure": (10, 12, 0),
    "Cell": (8, 1.5, 1.5),
    **dict.fromkeys(["Answer", "Note", "Alert"], (10, 8, 6)),
}
FILLS = {"Answer": "EAF3F9", "Note": "FDF6E3", "Alert": "FDEEE3", "Formula": "F5F5F5"}


def _add(parent: BaseOxmlElement, path: str, **attributes: object) -> BaseOxmlElement:
    """Set what python-docx has no property for. It appends, and Word insists on the order."""
    for tag in path.split("/"):
        if (child := parent.find(qn(f"w:{tag}"))) is None:
            parent.append(child := OxmlElement(f"w:{tag}"))
        parent = child
    parent.attrib.update({qn(f"w:{name}"): str(value) for name, value in attributes.items()})
    return parent


def _set_styles(word: WordFile) -> None:
    styles = word.styles
    for name, (size, before, after) in STYLES.items():
        if name not in styles:
            styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH).base_style = styles["Normal"]
        style = styles[name]
        for unwanted in style.element.xpath("w:rPr | w:pPr/w:contextualSpacing | w:pPr/w:pBdr"):
            unwanted.getparent().remove(unwanted)
        if name in FILLS:
            _add(style.element, "pPr/shd", val="clear", fill=FILLS[name])
        style.font.name = "Courier New" if name == "Formula" else "Arial"
        style.font.size, style.font.bold = Pt(size), name.startswith(("Title", "Heading"))
        layout = style.paragraph_format
        layout.space_before, layout.space_after = Pt(before), Pt(after)
        layout.line_spacing = 1 if name == "Cell" else 1.1
    styles["Caption"].paragraph_format.keep_together = True
    _add(styles.element, "docDefaults/rPrDefault/rPr/lang", val="en-GB")
    table = styles.add_style("Results", WD_STYLE_TYPE.TABLE).element
    for side, size, grey in (("top", 10, "33"), ("bottom", 10, "33"), ("insideH", 2, "CC")):
        _add(table, f"tblPr/tblBorders/{side}", val="single", sz=size, color=grey * 3)
    for side in ("left", "right"):
        _add(table, f"tblPr/tblCellMar/{side}", w=60, type="dxa")
    heading = _add(table, "tblStylePr", type="firstRow")
    _add(heading, "tcPr/tcBorders/bottom", val="single", sz=6, color="333333")


def _blank() -> WordFile:
    word = docx.Document()
    # The library's template has an author, dates, a preview and a second set of styles.
    for relations in (word.part.package.rels, word.part.rels):
        for key, relation in list(relations.items()):
            if relation.reltype.endswith(("properties", "thumbnail", "Effects", "customXml")):
                del relations[key]
    _add(word.settings.element, "compat/compatSetting", val=15)  # or Word is in compatibility mode
    _set_styles(word)
    page = word.sections[0]
    page.page_width, page.page_height = Twips(PAGE_WIDTH), Twips(PAGE_HEIGHT)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Twips(MARGIN)
    page.footer_distance = Twips(MARGIN // 2)
    page.footer.paragraphs[0].alignment = WD_ALIGN_PARAGRAPH.CENTER
    _field(page.footer.paragraphs[0], "PAGE", "1")
    return word


def _field(paragraph: WordParagraph, code: str, shown: str, bold: bool = False) -> None:
    runs = [paragraph.add_run(text) for text in ("", "", "", shown, "")]
    for run, kind in zip(runs[::2], ("begin", "separate", "end"), strict=True):
        _add(run.element, "fldChar", fldCharType=kind)
    _add(runs[1].element, "instrText").text = code
    for run in runs:
        run.bold = bold


def _write(
    paragraph: WordParagraph, text: str, style: str, bold: bool = False, keep: bool = False
) -> WordParagraph:
    """With `keep`, it stays on the page of what follows."""
    # By its id, since `paragraph.style` searches all the styles each time.
    paragraph._p.style = style.replace(" ", "")
    run = paragraph.add_run(writable(text))
    if bold:
        run.bold = True
    if keep:
        paragraph.paragraph_format.keep_with_next = True
    return paragraph


def _caption(word: WordFile, part: parts.Table | parts.Figure) -> None:
    kind = type(part).__name__
    caption = _write(word.add_paragraph(), f"{kind} ", "Caption", bold=True, keep=kind == "Table")
    # A field, so that Word can list and cross-reference the captions.
    _field(caption, rf"SEQ {kind} \* ARABIC", part.number, bold=True)
    _write(caption, f". {part.title}", "Caption", bold=True)
    _write(caption, part.note and f" {part.note}", "Caption")


def _panel(word: WordFile, panel: list[Column], room: int) -> None:
    table, length = word.add_table(3, 0, "Results"), len(panel[0].cells)
    table.autofit = False
    for column, width in zip(panel, widths(panel, room), strict=True):
        top, middle, bottom = table.add_column(Twips(int(width * CHARACTER_WIDTH))).cells
        top.vertical_alignment = WD_CELL_VERTICAL_ALIGNMENT.BOTTOM
        for paragraph in (
            _write(top.paragraphs[0], column.heading, "Cell", bold=True, keep=True),
            _write(middle.paragraphs[0], "", "Cell", keep=length <= ROWS_KEPT_TOGETHER),
            _write(bottom.paragraphs[0], "", "Cell"),
        ):
            if not column.is_text:
                paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    heading, pattern, last = (row._tr for row in table.rows)
    for element in (heading, pattern, last):
        _add(element.get_or_add_trPr(), "cantSplit")
    _add(heading, "trPr/tblHeader")
    for _ in range(length - 1):  # copying a row is much quicker than formatting one
        last.addprevious(deepcopy(pattern))
    table._tbl.remove(pattern)
    for index, row in enumerate(table.rows[1:]):
        for cell, column in zip(row.cells, panel, strict=True):
            value, _, interval = writable(column.cells[index]).partition("\n")
            cell.paragraphs[0].add_run(value)
            if interval:
                cell.paragraphs[0].add_run(f"\n{interval}").font.size = Pt(7)


def _picture(word: WordFile, figure: parts.Figure) -> None:
    image = Image.from_file(str(figure.file))
    width = min(
        TEXT_WIDTH, figure.inches * TWIPS_PER_INCH, TALLEST_FIGURE * image.width / image.height
    )
    paragraph = _write(word.add_paragraph(), "", "Figure", keep=True)
    paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER
    picture = paragraph.runs[0].add_picture(str(figure.file), Twips(round(width)))
    picture._inline.docPr.set("name", parts.name_of(figure))
    picture._inline.docPr.set("descr", writable(figure.title))


def _add_part(word: WordFile, part: parts.Part) -> None:
    def say(style: str, *texts: str, bold: bool = False, keep: bool = False) -> None:
        for text in texts:
            _write(word.add_paragraph(), text, style, bold, keep)

    def led(style: str, bold: str, rest: str) -> None:
        _write(_write(word.add_paragraph(), bold, style, bold=True), rest, style)

    match part:
        case parts.Facts():
            for heading, text in part.items.items():
                led("Normal", f"{heading}: ", text)
        case parts.Section():
            say(f"Heading {part.level}", f"{part.number} {part.title}")
        case parts.Paragraph():
            say("Small" if part.small else "Normal", part.text)
        case parts.Bullets():
            say("List Bullet", *part.items)
        case parts.Note():
            if part.title:
                say(part.kind.title(), part.title, bold=True, keep=True)
            for lead, _, rest in (text.rpartition("\n") for text in part.paragraphs):
                led(part.kind.title(), lead and f"{lead} ", rest)
            say("List Bullet", *part.items)
        case parts.Formula():
            say("Formula", part.text)
        case parts.Figure():
            _picture(word, part)
            _caption(word, part)
        case parts.Table():
            _caption(word, part)
            room = TEXT_WIDTH // CHARACTER_WIDTH
            for index, panel in enumerate(panels(columns_of(part), room)):
                if index:
                    say("Small", f"{parts.name_of(part)}, continued.", keep=True)
                _panel(word, panel, room)
            # An empty paragraph keeps the text that follows off the table's last rule.
            say("Small", *(part.footnotes or [""]))


def write_docx(document: parts.Document, path: PathLike) -> None:
    word = _blank()
    _write(word.add_paragraph(), document.title, "Title")
    for part in document.parts:
        _add_part(word, part)
    word.save(saved := io.BytesIO())
    with (
        atomic_write(path) as partial,
        zipfile.ZipFile(saved) as dated,
        zipfile.ZipFile(partial, "w") as archive,
    ):
        for name in dated.namelist():
            # A ZipInfo has a fixed date, so that the same report is the same file.
            archive.writestr(zipfile.ZipInfo(name), dated.read(name), zipfile.ZIP_DEFLATED)
