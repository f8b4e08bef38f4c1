"""The limits and words by which `bencox predict` judges a patient, for the page to use too."""

from typing import Any

from bencox.arrays import DAYS_PER_YEAR
from bencox.inputs import numbers, transforms, variants
from bencox.labels import MISSING
from bencox.model import contributions, new_blocks, new_patients, patient_checks, risk
from bencox.model.fitted import Model
from bencox.prepare import alterations, imputation_rule


def rules(model: Model) -> dict[str, Any]:
    most_features = max((len(model.features(name)) for name in model.blocks), default=0)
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
        "unit_limit": new_patients.unit_limit(patients=1),
        "covariate_limit": patient_checks.COVARIATE_LIMIT,
        # For a block of one feature, of two, and so on.
        "scale_limits": [new_blocks.scale_limit(1, size + 1) for size in range(most_features)],
        "least_spread": new_blocks.LEAST_SPREAD,
        "fewest_to_tell_spread": new_blocks.FEWEST_TO_TELL_SPREAD,
        "gene_limit": patient_checks.GENE_LIMIT,
        "robust_gene_limit": patient_checks.ROBUST_GENE_LIMIT,
        "typical_limit": patient_checks.TYPICAL_LIMIT,
        "genes_for_a_typical_value": patient_checks.GENES_FOR_A_TYPICAL_VALUE,
        "most_named": patient_checks.MOST_NAMED,
        "ratio_limit": patient_checks.RATIO_LIMIT,
        "largest_call": alterations.LARGEST_CALL,
        "diploid": alterations.DIPLOID,
        "fewest_to_tell_coding": new_blocks.FEWEST_TO_TELL_CODING,
        "coding_in_words": alterations.CODING_IN_WORDS,
        "mutated_words": sorted(variants.MUTATED),
        "wild_type_words": sorted(variants.WILD_TYPE),
        "silent_pattern": variants.SILENT.pattern,
        "not_silent_pattern": variants.NOT_SILENT.pattern,
        "protein_change_pattern": variants.PROTEIN_CHANGE.pattern,
    }
