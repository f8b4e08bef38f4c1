"""Where the featured model is, and what can be done with it."""

from collections.abc import Iterator

from bencox.report.context import Context
from bencox.report.document import Paragraph, Part, Section


def section(context: Context) -> Iterator[Part]:
    featured = context.resolved.featured
    saved, file = context.resolved.saved.get(featured), f"models/{featured}.bencox"
    if saved and not saved.recalibrated:
        file = saved.path.name
    yield Section("model_file", "Using the model")
    yield Paragraph(
        f"The whole of {context.labels.the_model(featured)} is in the file"
        f" {file}. From it, “bencox predict” gives a new"
        " patient's risk at any time within the follow-up, and “bencox export” writes the equation"
        " as tables, as an R script or, for a short model, as a calculator or a nomogram."
    )
    if context.resolved.studies:
        yield Paragraph(
            "The model has no one scale. Give “--study” for patients of a training study, or"
            " “--reference” with a file of patients who were measured on the new platform."
        )
