"""The order of the report, between its findings and its settings."""

from collections.abc import Iterator

from bencox.report.context import Context
from bencox.report.document import Part, Section
from bencox.report.sections.diagnostics import convergence, proportional_hazards
from bencox.report.sections.effects import availability, effects, formulas, signature
from bencox.report.sections.gene_sets import gene_sets
from bencox.report.sections.methods import methods_chapter
from bencox.report.sections.patients import patients
from bencox.report.sections.performance import external_validation, performance
from bencox.report.sections.subgroups import subgroups, treatment
from bencox.report.sections.validation import recalibration, validation


def contents(context: Context) -> Iterator[Part]:
    yield from patients(context)

    yield Section("results", "Performance", level=1)
    yield from validation(context)
    yield from performance(context)
    yield from recalibration(context)
    yield from external_validation(context)
    yield from subgroups(context)
    yield from treatment(context)

    yield Section("the_model", "The model", level=1)
    yield from effects(context)
    yield from gene_sets(context)
    yield from signature(context)
    yield from formulas(context)
    yield from availability(context)

    yield from methods_chapter(context)

    yield Section("diagnostics", "Diagnostics", level=1)
    yield from convergence(context)
    yield from proportional_hazards(context)
