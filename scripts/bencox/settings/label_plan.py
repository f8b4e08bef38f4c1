"""An analysis's labels, gathered from where the config gives them."""

import re
from collections.abc import Iterable

from bencox.errors import joined
from bencox.labels import label_key, name_key
from bencox.settings.analyses import AnalysisSettings
from bencox.settings.cohorts import ALL, OutcomeSettings
from bencox.settings.config import Config
from bencox.settings.criteria_wording import eligible_in_words
from bencox.settings.labels import Labels


def _event(outcome: OutcomeSettings) -> str:
    """A status that says "dead" needs no label."""
    dead = all(re.fullmatch("dead|deceased|died|death", label_key(own)) for own in outcome.event)
    return outcome.label or ("death" if dead else "")


def labels_of(settings: AnalysisSettings, config: Config, scores: Iterable[str]) -> Labels:
    """`scores` are the columns that models of method score read."""
    cohort = config.cohorts[settings.cohort]
    causes = cohort.outcome.causes
    cohorts = [settings.cohort, *cohort.studies, *(entry.cohort for entry in settings.external)]
    labels = Labels(
        models={name: config.models[name].label or "" for name in settings.models},
        covariates={name: own.label or "" for name, own in cohort.covariates.items()},
        levels={
            name: {label_key(level): label for level, label in own.labels.items()}
            for name, own in cohort.covariates.items()
            if own.labels
        },
        causes={ALL: _event(cohort.outcome)} | (causes.labels if causes else {}),
        blocks={name: own.label or "" for name, own in cohort.blocks.items()},
        cohorts={name: config.cohorts[name].label or "" for name in cohorts},
        columns={
            name_key(own.column): name for name, own in reversed(cohort.declared_covariates.items())
        },
        events={
            own.cohort: _event(config.cohorts[own.cohort].outcome) for own in settings.external
        },
    ).with_variables(scores, [])
    criteria = {
        name: joined(words)
        for name in cohort.studies or [settings.cohort]
        if (words := eligible_in_words(config.cohorts[name], labels))
    }
    eligibility = "; ".join(f"in {labels.study(name)}, {own}" for name, own in criteria.items())
    if len(set(criteria.values())) == 1 and len(criteria) >= len(cohort.studies):
        (eligibility,) = set(criteria.values())
    about = {
        "population": cohort.population or "",
        "eligibility": eligibility,
        "origin": cohort.outcome.origin or "",
    }
    return labels.only(Labels, about=about)
