"""One document, numbered once, as a page, as a Word file and in the TRIPOD+AI table."""

import re
import time
import zipfile

import docx
import numpy as np
import pandas as pd
import pytest
import yaml
from matplotlib.image import imsave

from bencox.files import write_tsv
from bencox.report.assemble import read_tables
from bencox.report.context import Context
from bencox.report.display import models_in_words, shows_paper_statistic
from bencox.report.document import (
    Bullets,
    Document,
    Figure,
    Formula,
    Listing,
    Note,
    Paragraph,
    Section,
    Table,
)
from bencox.report.metric_tables import metric_tables
from bencox.report.page import page_of
from bencox.report.provenance import Provenance
from bencox.report.topics import hazards
from bencox.report.topics.convergence import _about_traces
from bencox.report.topics.effects import pam50
from bencox.report.topics.methods import settings_chapter
from bencox.report.tripod import tripod_table
from bencox.report.word import TEXT_WIDTH, write_docx
from bencox.settings.labels import Labels
from bencox.settings.plan import Plan
from helpers import ROOT
from report_helpers import W, captions, word_body, word_texts

ONE_ROW = pd.DataFrame({"Item": ["a"], "Value": [1]})


@pytest.fixture
def picture(tmp_path):
    imsave(tmp_path / "figure.png", np.zeros((30, 40)))
    return tmp_path / "figure.png"


@pytest.fixture
def as_word(tmp_path):
    def body(document):
        write_docx(document, tmp_path / "report.docx")
        return word_body(tmp_path / "report.docx")

    return body


@pytest.fixture(scope="module")
def shipped():
    return Plan(yaml.safe_load((ROOT / "config/config.yaml").read_text()))


def context_of(plan, analysis, **tables):
    return Context(plan[analysis].resolved(), tables, {}, [], [], "")


@pytest.mark.parametrize(
    ("parameter", "imputation"), [("effect_sd", None), ("lambda1", None), ("effect_sd", 1)]
)
def test_a_caption_leaves_out_what_the_analysis_lacks(shipped, parameter, imputation):
    rows = pd.DataFrame([{"model": "ben", "parameter": parameter, "imputation": imputation}])
    text = " ".join(_about_traces(context_of(shipped, "metabric", diagnostics=rows, sampling=rows)))
    assert ("λ₁" in text, "imputation" in text) == (parameter == "lambda1", bool(imputation))


@pytest.mark.parametrize(
    ("said", "printed"),
    [
        (
            "Time matters (p = 0.01). To allow it, set `periods: [5]` on a model.",
            "Time matters (p = 0.01).",
        ),
        ("R-hat is 1.2; raise sampler.draws. It may be wrong.", "R-hat is 1.2. It may be wrong."),
        ("The set `test` is small. Use care.", "The set “test” is small. Use care."),
    ],
)
def test_advice_in_config_syntax_stays_on_the_terminal(said, printed):
    (note,) = Document("", [Note(items=[said])]).parts
    assert note.items == [printed]


def test_a_page_links_what_it_names_and_keeps_a_cells_numbers_apart(picture):
    parts = [
        Paragraph("See Table 1, Figure 1, Table 9 and report.docx."),
        Table("t", "T.", pd.DataFrame({"a": ["x"], "b": ["22\n17 to 30"]})),
        Figure("f", "F.", picture, pdf="figures/f.pdf"),
    ]
    page = page_of(Document("", parts, ["report.docx"]))
    inner = set(re.findall(r'href="#([^"]*)"', page))
    assert inner == {"table-1", "figure-1"} and inner <= set(re.findall(r' id="([^"]*)"', page))
    assert 'href="report.docx"' in page and 'href="figures/f.pdf"' in page
    assert "22 (17 to 30)" in re.sub("<[^>]*>", "", page)


def test_each_test_of_hazards_is_shown_once_and_under_the_model_that_it_is_of(shipped):
    rows = [
        (model, term, 9.0)
        for model in ("clinical", "ben_auto_clinical")
        for term in ("age", "global")
    ]
    rows += [("ben_auto_clinical", "gene score", 2.0), ("demo_signature", "gene score", 3.0)]
    rows += [("demo_signature", "global", 3.0)]
    tests = pd.DataFrame(rows, columns=["model", "term", "chi_square"])
    tests = tests.assign(cause="all", df=1, p_value=0.1, note=None, patients="train")
    context = context_of(
        shipped, "demo", proportional_hazards=tests, hazard_ratios_over_time=tests[:0]
    )
    assert list(hazards.section(context))[1].frame[["Model", "Term"]].to_numpy().tolist() == [
        ["Genes + clinical", "Gene score"],
        ["5 genes + clinical", "Gene score"],
        ["Covariates alone", "Age (years)"],
    ]


@pytest.mark.parametrize(
    ("names", "words"),
    [
        ("ab", "the “A” model and the “B” model"),
        ("abcd", "every model but the “E” model"),
        ("abcde", "every model"),
    ],
)
def test_most_models_are_named_by_their_exceptions(names, words):
    labels = Labels(models={name: name.upper() for name in "abcde"})
    assert models_in_words(list(names), list("abcde"), labels) == words


def test_empty_parts_leave_no_gap_in_the_numbers(picture, as_word):
    parts = [
        Section("a", "Empty", level=1),
        Section("b", "Empty too"),
        Table("none", "No rows.", ONE_ROW[:0]),
        Section("c", "Results", level=1),
        Section("d", "Nothing"),
        Note(title="Warnings"),
        Section("e", "Something"),
        Table("first", "First.", ONE_ROW),
        Figure("plot", "Plot.", picture),
        Table("second", "Second.", ONE_ROW),
        Section("f", "Last", level=1),
    ]
    document = Document("Title", parts)
    expected = ["Table 1. First.", "Figure 1. Plot.", "Table 2. Second."]
    body = as_word(document)
    assert captions(page_of(document)) == word_texts(body, "Caption") == expected
    assert word_texts(body, "Heading1", "Heading2") == ["1 Results", "1.1 Something"]


def test_users_text_stays_text_in_every_part(picture, as_word):
    text = '<script>&amp;"</w:t>{{ 1 }}]]>\x00\x0b\x1b\x7f\uffff'
    parts = [
        Section("key", text, level=1),
        Paragraph(text),
        Bullets([text]),
        Note([text], [text], text),
        Formula(text),
        Figure("key", text, picture, text),
        Table("key", text, pd.DataFrame({text: [text], "b": [f"1\n{text}"]}), text, [text]),
    ]
    document, kept, places = Document(text, parts), text[:-5] + "\ufffd" * 5, 16
    assert " ".join(word_texts(as_word(document))).count(kept) == places
    page = page_of(document)
    assert "<script" not in page and "\x00" not in page and page.encode()
    # The title, the contents and the picture's description repeat three.
    assert page.count("&lt;script&gt;&amp;amp;&#34;&lt;/w:t&gt;{{ 1 }}") == places + 3


def test_the_word_file_has_the_warnings_and_not_the_config(as_word):
    note = Note(items=["Few events."], title="Warnings")
    document = Document("Title", [note, Listing("Settings", "seed: 7")])
    page, text = page_of(document), " ".join(word_texts(as_word(document)))
    assert "Few events." in page and "seed: 7" in page
    assert "Few events." in text and "seed: 7" not in text


def test_the_word_file_names_no_author_or_date_and_repeats(picture, tmp_path, monkeypatch):
    document = Document("Title", [Figure("key", "Plot.", picture), Table("key", "One.", ONE_ROW)])
    first, second = tmp_path / "first.docx", tmp_path / "second.docx"
    write_docx(document, first)
    monkeypatch.setattr(time, "time", lambda: 2e9)
    write_docx(document, second)
    assert first.read_bytes() == second.read_bytes()
    with zipfile.ZipFile(first) as archive:
        assert not [name for name in archive.namelist() if name.startswith("docProps")]


@pytest.mark.parametrize(("rows", "kept"), [(1, 1), (16, 16), (17, 1)])
def test_the_word_file_is_laid_out_for_paper(picture, tmp_path, rows, kept):
    frame = pd.DataFrame({"Gene": [f"g{row}" for row in range(rows)], "HR": "1.5\n1.1 to 2.0"})
    document = Document("Title", [Figure("key", "Plot.", picture), Table("key", "HRs.", frame)])
    write_docx(document, tmp_path / "report.docx")
    word = docx.Document(tmp_path / "report.docx")
    (page,), (table,) = word.sections, word.tables
    assert (round(page.page_width.mm), round(page.page_height.mm)) == (210, 297)
    assert page.footer.paragraphs[0]._p.xpath(".//w:instrText/text()") == ["PAGE"]
    assert word.element.xpath("//wp:docPr/@descr") == ["Plot."]
    assert word.settings.element.xpath("//*[@w:name='compatibilityMode']/@w:val") == ["15"]
    cells = [[cell.text for cell in row.cells] for row in table.rows]
    assert cells == [list(frame), *frame.to_numpy().tolist()]
    assert word.element.xpath("//w:tr[w:trPr/w:tblHeader]") == [table.rows[0]._tr]
    assert len(word.element.xpath("//w:tr[.//w:keepNext]")) == kept
    assert table.cell(1, 1).paragraphs[0].runs[-1].font.size < word.styles["Cell"].font.size


@pytest.mark.parametrize("column", ["patient_id", "SAMPLE_ID"])
def test_the_settings_name_no_patient(column):
    include = {column: ["MB-0001", "MB-0002"], "ER_STATUS": ["Positive"]}
    resolved = Plan({"cohorts": {"metabric": {"include": include}}})["metabric"].resolved()
    provenance = Provenance(**dict(resolved), checksums={}, versions={})
    page = page_of(Document("Title", list(settings_chapter(provenance))))
    assert "Positive" in page and "MB-" not in page
    assert "MB-0001" in str(provenance.plain())


@pytest.mark.parametrize("seed", range(10))
def test_any_table_fits_the_page_and_keeps_its_cells(seed, as_word):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            f"h{column}" + "x" * random.integers(40): [
                f"{column}.{row}" + " word" * random.integers(random.choice([1, 30]))
                for row in range(3)
            ]
            for column in range(random.integers(1, 25))
        }
    )
    body = as_word(Document("Title", [Table("key", "Wide.", frame)]))
    for table in body.iter(f"{W}tbl"):
        widths = [int(own.get(f"{W}w")) for own in table.iter(f"{W}gridCol")]
        assert min(widths) > 400 and sum(widths) <= TEXT_WIDTH
        assert word_texts(table)[0] == frame.columns[0]
    assert set(word_texts(body, "Cell")) == {*frame.columns, *frame.to_numpy().ravel()}


def test_the_checklist_claims_only_what_the_document_has():
    nothing = tripod_table(Document("Title", []), develops=True).set_index("item")
    assert len(nothing) == 52 and nothing.index.is_unique
    assert {int(item.rstrip("abcdefg")) for item in nothing.index} == set(range(1, 28))
    assert set(nothing["status"]) == {"authors", "not applicable"} and not nothing["where"].any()

    parts = [
        Section("methods", "Methods", level=1),
        Section("evaluation_methods", "Evaluation"),
        Table("counts", "Counts.", ONE_ROW),
        Table("performance", "Performance.", ONE_ROW),
    ]
    rows = tripod_table(Document("Title", parts), develops=True).set_index("item")
    assert rows.loc["20a", ["status", "where"]].tolist() == ["answered", "Table 1"]
    assert rows.loc["12c", ["status", "where"]].tolist() == ["partly", "Section 1.1"]
    assert rows["status"][["12d", "16", "20c"]].eq("authors").all()
    saved = tripod_table(Document("Title", parts), develops=False).set_index("item")
    assert saved["status"][["12c", "23a"]].tolist() == ["not applicable", "partly"]


def test_the_grouped_chi_square_is_for_the_papers_analysis(shipped):
    names = ["metabric", "demo", "metabric_clinical", "metabric_transcriptome"]
    shown = [name for name in names if shows_paper_statistic(shipped[name].resolved())]
    assert shown == ["metabric"]


@pytest.mark.parametrize(
    ("analysis", "rows"), [("metabric", 2), ("metabric_clinical", 1), ("demo", 0)]
)
def test_pam50_is_for_breast_cancer_studies_and_has_no_idle_zeros(shipped, analysis, rows):
    table = pd.DataFrame({"model": ["ben", "ridge"], "cause": "all", "pam50_selected": [0, 2]})
    assert sum(len(own.frame) for own in pam50(context_of(shipped, analysis, pam50=table))) == rows


def test_the_leading_cause_comes_first_and_the_featured_model_is_compared(shipped):
    context = context_of(shipped, "metabric_er_positive")
    featured, labels = context.resolved.featured, context.labels
    keys = pd.MultiIndex.from_product(
        [["all", "cancer"], ["c_index", "ibs", "gnd_paper"]], names=["cause", "metric"]
    ).to_frame(index=False)
    means = keys.assign(
        model=featured, years=10, estimate=0.7, lower=0.6, upper=0.8, folds=5, undefined_folds=0
    )
    differences = keys.assign(
        model="er_npi", reference=featured, difference=-0.1, lower=-0.25, upper=0.02, note=None
    )
    full, paired, others = metric_tables(context, means, differences, "here", "")
    assert labels.cause("cancer", start=False) in full.title
    assert full.frame["Metric"].tolist() == ["Harrell's C", "Integrated Brier score, 10 years"]
    assert others.frame["Metric"].tolist() == [f"{labels.cause('all')}: Harrell's C"]
    assert paired.frame.iloc[0, :2].tolist() == [
        f"{labels.model(featured)} vs {labels.model('er_npi')}",
        "0.100\n−0.020 to 0.250",
    ]


def test_the_apostrophes_that_protect_a_spreadsheet_are_not_printed(tmp_path):
    table = pd.DataFrame({"note": ["-1 to 2", None], "level": ["+", "'as typed"], "n": [1, 2]})
    write_tsv(table, tmp_path / "any.tsv")
    read = read_tables([tmp_path / "any.tsv"], {})["any"]
    assert read["note"][0] == "-1 to 2" and read["level"].tolist() == ["+", "'as typed"]
