"""An analysis's labels, gathered from where the config gives them."""

from collections.abc import Iterable

from bencox.labels import label_key, name_key
from bencox.settings.analyses import AnalysisSettings
from bencox.settings.cohorts import ALL
from bencox.settings.config import Config
from bencox.settings.labels import Labels


def labels_of(settings: AnalysisSettings, config: Config, scores: Iterable[str]) -> Labels:
    """`scores` are the columns that models of method score read."""
    cohort = config.cohorts[settings.cohort]
    causes = cohort.outcome.causes
    cohorts = [settings.cohort, *cohort.studies, *(entry.cohort for entry in settings.external)]
    return Labels(
        models={name: config.models[name].label or "" for name in settings.models},
        covariates={name: own.label or "" for name, own in cohort.covariates.items()},
        levels={
            name: {label_key(level): label for level, label in own.labels.items()}
            for name, own in cohort.covariates.items()
            if own.labels
        },
        causes={ALL: cohort.outcome.label or ""} | (causes.labels if causes else {}),
        blocks={name: own.label or "" for name, own in cohort.blocks.items()},
        cohorts={name: config.cohorts[name].label or "" for name in cohorts},
        columns={
            name_key(own.column): name for name, own in reversed(cohort.declared_covariates.items())
        },
    ).with_variables(scores, [])
