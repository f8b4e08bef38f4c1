"""From an analysis's result files to its report."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from bencox.files import read_tsv, unescape_formula
from bencox.report.cautions import cautions
from bencox.report.context import Context
from bencox.report.document import Document, Part, Section
from bencox.report.findings import findings
from bencox.report.index import Row, summary_row
from bencox.report.manifest import CHAPTERS, TOPICS
from bencox.report.provenance import Provenance, without_folders
from bencox.report.summary import facts_of, summary, title_of
from bencox.report.topics import part_of_topic
from bencox.report.topics.gene_sets import gene_set_findings
from bencox.report.topics.large_effects import large_effect_findings
from bencox.report.topics.methods import settings_chapter
from bencox.report.topics.score_adjusted import score_findings
from bencox.report.tripod import tripod_chapter, tripod_table

TEXT_COLUMNS = (
    "fold",
    "gene",
    "feature",
    "block",
    "subgroup",
    "treatment",
    "level",
    "gene_set",
    "study",
    "dataset",
    "adjusted_for",
)
OF_EACH_PATIENT = ("out_of_fold", "predictions", "split")  # long, and of no use to a report


@dataclass(frozen=True)
class Report:
    document: Document
    tripod: pd.DataFrame
    answer: str
    warnings: list[str]
    summary: Row


def read_tables(files: Sequence[str], names: Mapping[str, str]) -> dict[str, pd.DataFrame]:
    """By their files' stems, without the apostrophes that protect a spreadsheet, and with `names`
    in place of paths."""

    def as_shown(cell: object) -> object:
        return without_folders(unescape_formula(cell), names) if isinstance(cell, str) else cell

    tables = {}
    for path in map(Path, files):
        if path.stem not in OF_EACH_PATIENT:
            table = tables[path.stem] = read_tsv(path, text=TEXT_COLUMNS)
            for name in table.select_dtypes(exclude=["number", "bool"]):
                table[name] = table[name].map(as_shown)
    return tables


def find_figures(files: Sequence[str], folder: Path) -> dict[str, Path]:
    return {
        path.relative_to(folder).as_posix().removesuffix(".png"): path
        for path in map(Path, files)
        if path.suffix == ".png"
    }


def contents(context: Context) -> Iterator[Part]:
    for topic in TOPICS:
        if topic in CHAPTERS:
            yield Section(*CHAPTERS[topic], level=1)
        yield from part_of_topic(topic, "section")(context)


def assemble(
    context: Context, provenance: Provenance, warnings: Sequence[str], names: Mapping[str, str]
) -> Report:
    """`warnings` are those of earlier steps. The verdicts and the tables add theirs. `names` stand
    for paths in the report, but not on the terminal."""
    answer, others = findings(provenance, context.tables)
    labels = context.labels
    others = [
        *score_findings(context),
        *others,
        *large_effect_findings(context),
        *gene_set_findings(context),
    ]
    of_steps = list(dict.fromkeys(warnings))
    of_sampling = [
        f"{labels.the_model(fit.model, start=True)}: {context.printed(note)}."
        for fit in context.verdicts
        for note in fit.warnings
    ]
    own = list(dict.fromkeys([*of_sampling, *cautions(provenance, context.tables)]))
    shared = without_folders(of_steps, names)
    title, facts, notes = (
        title_of(context),
        facts_of(context),
        [*map(context.printed, shared), *own],
    )
    parts = [
        *summary(context, facts, answer, others, notes),
        *contents(context),
        *settings_chapter(provenance),
    ]
    # The checklist comes last, so adding it changes none of the numbers that it cites.
    tripod = tripod_table(Document(title, parts), context.develops)
    files = [f"tables/{name}.tsv" for name in (*context.tables, *OF_EACH_PATIENT)]
    files += [f"models/{Path(own).name}" for own in context.model_files]
    files += ["report.docx", "provenance.json"]
    document = Document(title, [*parts, *tripod_chapter(tripod)], files)
    for_terminal = [*of_steps, *map(labels.with_names, own)]
    row = summary_row(context, facts, " ".join(own.verdict for own in answer), len(notes))
    return Report(document, tripod, labels.with_names(str(answer[0])), for_terminal, row)
