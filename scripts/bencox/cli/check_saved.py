"""What `bencox check` says of a model of method saved."""

from bencox.cohort.cohort import Cohort
from bencox.errors import counted
from bencox.fitting.saved import saved_model
from bencox.model.new_patients import align
from bencox.report.blocks import feature_noun
from bencox.report.saved_text import UPDATED
from bencox.settings.models import Saved
from bencox.settings.plan import Analysis
from bencox.settings.resolved import HOLDOUT


def check_saved(
    analysis: Analysis, name: str, training: Cohort, cohort: Cohort
) -> tuple[list[str], list[str]]:
    """The lines about it, and its warnings. It meets the cohort, but is not recalibrated."""
    saved, settings = analysis.saved[name], analysis.fit_settings(name, HOLDOUT)
    model = saved_model(name, training, settings, saved.only(Saved, recalibrate="none"))
    align(model, cohort.patients, "model", True)  # a test patient may have an unknown level
    origin = model.origin
    assert origin
    use = "applied as it is"
    if saved.recalibrated:
        use = f"its {UPDATED[saved.recalibrate]} will be recalibrated"
    lines = [
        f"Model {name}: {saved.file} (format {origin['format']}), {use}.",
        f"  Trained on {counted(origin['training_patients'], 'patient')}, where the event was that"
        f" {origin['training_event']}.",
    ]
    if total := origin["features"]:
        scale = "within this cohort" if saved.standardise == "cohort" else "as in its file"
        found, features = total - len(origin["absent"]), counted(total, feature_noun(model.blocks))
        lines.append(f"  {found:,} of its {features} found, and standardised {scale}.")
    clinical = cohort.patients.clinical
    lines += [
        f"  {item.name} from the column '{item.declared.column}'; {item.gaps(clinical).sum():,}"
        " missing."
        for item in model.covariates
    ]
    return lines, model.warnings
