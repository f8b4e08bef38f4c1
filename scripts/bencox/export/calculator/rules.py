"""The limits and words by which `bencox predict` judges a patient, whatever the model."""

from typing import Any

from bencox.arrays import DAYS_PER_YEAR
from bencox.inputs import numbers, transforms, variants
from bencox.labels import MISSING
from bencox.model import contributions, limits, new_blocks, patient_checks, risk
from bencox.prepare import alterations, imputation_rule


def rules() -> dict[str, Any]:
    return {
        "days_per_year": DAYS_PER_YEAR,
        "interval": contributions.INTERVAL,
        "log_hazard_range": risk.LOG_HAZARD_RANGE,
        "most_imputed_sds": imputation_rule.MOST_SDS,
        "missing_words": sorted(MISSING),
        "largest_number": numbers.LARGEST,
        "largest_log": transforms.LARGEST_LOG,
        "few_negative": transforms.FEW_NEGATIVE,
        "slightly_negative": transforms.SLIGHTLY_NEGATIVE,
        "unit_limit": limits.unit_limit(patients=1),
        "another_scale": patient_checks.ANOTHER_SCALE,
        "most_missing": limits.MOST_MISSING,
        "for_gaps": limits.FOR_GAPS,
        "most_named": patient_checks.MOST_NAMED,
        "largest_call": alterations.LARGEST_CALL,
        "diploid": alterations.DIPLOID,
        "fewest_to_tell_coding": new_blocks.FEWEST_TO_TELL_CODING,
        "coding_in_words": alterations.CODING_IN_WORDS,
        "mutated_words": sorted(variants.MUTATED),
        "wild_type_words": sorted(variants.WILD_TYPE),
        "silent_pattern": variants.SILENT.pattern,
        "not_silent_pattern": variants.NOT_SILENT.pattern,
        "tert_pattern": variants.TERT.pattern,
        "promoter_pattern": variants.PROMOTER.pattern,
        "protein_change_pattern": variants.PROTEIN_CHANGE.pattern,
    }
