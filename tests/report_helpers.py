"""Reading a finished report as its reader would."""

import html
import re
import zipfile
from xml.etree import ElementTree

from bencox.files import read_tsv

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"


def word_body(file):
    """Every part of the file is parsed, so one that is not well formed fails here."""
    with zipfile.ZipFile(file) as archive:
        names = [name for name in archive.namelist() if not name.endswith(".png")]
        parts = {name: ElementTree.fromstring(archive.read(name)) for name in names}
        for relation in parts["word/_rels/document.xml.rels"]:
            assert f"word/{relation.get('Target')}" in archive.namelist()
    styles = {own.get(f"{W}styleId") for own in parts["word/styles.xml"]}
    body = parts["word/document.xml"][0]
    assert {own.get(f"{W}val") for own in body.iter(f"{W}pStyle")} <= styles
    return body


def word_texts(body, *styles):
    return [
        "".join(text.text or "" for text in paragraph.iter(f"{W}t"))
        for paragraph in body.iter(f"{W}p")
        if not styles or paragraph.find(f"{W}pPr/{W}pStyle").get(f"{W}val") in styles
    ]


def captions(page):
    return list(map(html.unescape, re.findall(r"<b>((?:Table|Figure) \d+\. .*?)</b>", page)))


def check_report(results):
    """What holds for every analysis. It returns the TRIPOD+AI table, by item."""
    page = (results / "report.html").read_text(encoding="utf-8")
    body, titles = word_body(results / "report.docx"), captions(page)
    for kind, tag in (("Table", "<table"), ("Figure", "<img")):
        numbers = [int(own.split()[1][:-1]) for own in titles if own.startswith(kind)]
        assert numbers == list(range(1, page.count(tag) + 1))
    for in_word, title in zip(word_texts(body, "Caption"), titles, strict=True):
        assert in_word.startswith(title)

    shown = {own.partition(".")[0] for own in titles}
    shown |= {f"Section {number}" for number in re.findall(r"<h[23] [^>]*>([\d.]+) ", page)}
    tripod = read_tsv(results / "tables/tripod.tsv", text=("item", "where")).set_index("item")
    assert set(", ".join(tripod["where"].dropna()).split(", ")) <= shown

    cells = re.findall(r"<t[hd][^>]*>([^<]*)", page)
    assert not [own for own in cells if re.fullmatch(r"nan|None|[a-z]+(_[a-z]+)+|&#39;.*", own)]
    patients = set(read_tsv(results / "tables/split.tsv")["patient_id"])
    text = " ".join([*word_texts(body), re.sub(r'src="data:[^"]*"', "", page)])
    assert not [name for name in patients if not name.isdigit() and name in text]
    return tripod
