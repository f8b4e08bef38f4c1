"""The nomogram of the featured model or, if that is too long for one, of a signature."""

from collections.abc import Iterator

from bencox.export.nomogram import Nomogram, NoNomogram, check_form, nomogram
from bencox.figures.nomogram import nomogram_figure
from bencox.figures.style import Drawings, nothing_to_show
from bencox.report.context import Context
from bencox.report.document import Part, Section
from bencox.settings.cohorts import ALL
from bencox.settings.models import Signature


def _first_that_has_one(context: Context) -> tuple[str, Nomogram] | str:
    """Or else the reason that the last has none. A saved model's is for its authors to give."""
    resolved, reason = context.resolved, "This analysis fits no short model."
    signatures = [k for k, own in resolved.models.items() if isinstance(own.method, Signature)]
    models = {model.name: model for model in context.models}
    for name in dict.fromkeys([resolved.featured, *signatures]):
        if name in resolved.saved and not resolved.saved[name].recalibrated:
            continue
        try:
            check_form(models[name])
            return name, nomogram(context.published(name), context.years, context.labels)
        except NoNomogram as error:
            reason = context.printed(f"Model{str(error).removeprefix('model')}")
    return reason


def figures(context: Context) -> Drawings:
    found = _first_that_has_one(context)
    yield (
        "nomogram",
        nothing_to_show(found) if isinstance(found, str) else nomogram_figure(found[1]),
    )


def section(context: Context) -> Iterator[Part]:
    if "nomogram" in context.figures and not isinstance(found := _first_that_has_one(context), str):
        name, scales = found
        event = context.labels.causes.get(ALL) or "the event"
        title = f"Nomogram of {context.labels.the_model(name)}, for the risk of {event}."
        yield Section("nomogram", "Nomogram")
        yield from context.figure("nomogram", title, scales.note)
