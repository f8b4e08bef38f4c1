"""What a report, a calculator and every export say first: who, what, from when, and how well."""

from dataclasses import replace
from pathlib import Path

from bencox.cohort.outcome import event_in_words
from bencox.errors import counted, joined
from bencox.files import PathLike, checksum, read_tsv
from bencox.model.fitted import Model
from bencox.settings.cohorts import ALL, EXPRESSION
from bencox.settings.labels import Labels
from bencox.settings.wording import capitalised
from bencox.survival.round_times import follow_up_in_words

VALIDATION = "validation.tsv"  # beside an analysis's model files


def sentences(*parts: str) -> str:
    return " ".join(f"{capitalised(own).removesuffix('.')}." for own in parts if own)


def what_was_studied(labels: Labels, size: str, event: str) -> dict[str, str]:
    about = labels.about
    eligible = about.get("eligibility", "")
    return {
        "Patients": sentences(
            about.get("population", ""), eligible and f"Eligibility: {eligible}", size
        ),
        "Event": sentences(event),
        "Time origin": sentences(about.get("origin") or "not stated"),
    }


def event_of(model: Model) -> str:
    """With its competing causes, if the model tells them apart."""
    labels, causes = model.labels, model.causes[1:]
    event = labels.causes.get(ALL) or f"recorded as {event_in_words(model.training)}"
    return event + (
        f": {' or '.join(labels.cause(own, False) for own in causes)}" if causes else ""
    )


def model_in_words(model: Model, labels: Labels) -> str:
    """As in "“Short”, which takes 12 genes, age and grade"."""
    inputs = [
        counted(len(model.features(name)), "gene")
        if name == EXPRESSION
        else f"{counted(len(model.features(name)), 'feature')} of {labels.block(name, False)}"
        for name in model.blocks
    ]
    inputs += [labels.covariate(item.name, False) for item in model.covariates]
    return f"“{labels.model(model.name)}”, which takes {joined(inputs or ['no predictors'])}"


def opening(model: Model) -> dict[str, str]:
    """By heading."""
    training, about = model.training, model.labels.about
    size = (
        f"The model was fitted to {counted(training['patients'], 'patient')}, with"
        f" {counted(training['events'], 'event')}, and holds only for patients like them"
    )
    if not about.get("population"):
        size += ". Its file does not say who they were: ask its authors"
    reach = f"It gives no risk beyond its follow-up of {follow_up_in_words(model.follow_up_days)}"
    return what_was_studied(model.labels, size, event_of(model)) | {
        "Model": sentences(model_in_words(model, model.labels), reach),
        "How well it predicts": about.get("validation")
        or "The model's file does not say: ask its authors for its validation.",
    }


def with_validation(model: Model, file: PathLike) -> Model:
    """With what its report found, if that is of this very file. The workflow keeps the two apart,
    so that a model is written without waiting for its folds, and stays the same file after them."""
    if not (beside := Path(file).with_name(VALIDATION)).is_file():
        return model
    table = read_tsv(beside, text=("sha256", "validation"))
    rows = table.reindex(columns=["sha256", "validation"]).dropna()
    if not (found := dict(rows.to_numpy()).get(checksum(file))):
        return model
    about = model.labels.about | {"validation": found}
    return replace(model, labels=model.labels.only(Labels, about=about))
