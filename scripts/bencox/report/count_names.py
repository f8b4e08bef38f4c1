"""The items of tables/cohort.tsv, in words."""

from bencox.cohort.eligibility import INELIGIBLE, UNKNOWN
from bencox.settings.labels import Labels

ITEMS = {
    "patients_raw": "Patients in the source",
    "rows_not_chosen": "Rows left out: of another diagnosis or endpoint, or by a criterion",
    "rows_repeated": "Rows that repeat another, counted once",
    "samples_annotation": "Annotation among the samples, left out",
    "samples_normal": "Samples left out: normal tissue",
    "samples_cultured": "Samples left out: cell line, xenograft or organoid",
    "patients_only_normal": "Left out: only normal tissue or cultures",
    "patients_by_primary": "Represented by a primary sample",
    "patients_by_metastasis": "Represented by a metastasis",
    "patients_by_relapse": "Represented by a relapse",
    "genes_annotation": "Annotation and counters among the genes, left out",
    "genes_barely_expressed": "Genes left out: barely expressed",
    "samples_without_clinical_data": "Samples left out: no clinical data",
    "samples_extra_per_patient": "Samples left out: not the patient's chosen one",
    "patients_without_expression": "Left out: no expression",
    "patients_missing_outcome": "Left out: no time or status",
    "patients_nonpositive_time": "Left out: no follow-up",
    "patients_missing_entry": "Left out: no time of entry",
    "patients_entry_not_before_exit": "Left out: entered at or after their last time",
    "patients_entry_after_censoring": "Left out: entered after the administrative censoring",
    "patients_entered_late": "Patients with delayed entry",
    "patients_entered_before_origin": "Entered before the origin, and at risk from it",
    "patients_censored_administratively": "Followed beyond the administrative censoring",
    "events_after_censoring": "Later events among them, not counted",
    "patients_in_cohort": "Patients in the cohort",
    "patients_incomplete": "Left out: a missing covariate or score",
    "patients": "Patients analysed",
    "events_unknown_cause": "Events of unknown cause",
    "median_follow_up_years": "Median follow-up, years (reverse Kaplan–Meier)",
    "patients_not_in_split": "Left out: not in the split file",
    "train": "Training patients",
    "train_events": "Training events",
    "test": "Test patients",
    "genes_absent": "Listed genes not in the data",
    "genes_duplicate": "Genes left out: repeated",
    "genes_unnamed": "Genes left out: no name",
    "genes_probe_of_no_gene": "Probes left out: no gene",
    "genes_probe_of_several_genes": "Probes left out: several genes",
    "genes_raw": "Genes read",
    "genes_missing_values": "Genes left out: missing values",
    "genes_constant": "Genes left out: constant",
    "genes_low_variance": "Genes left out: low variance",
    "values_imputed": "Expression values imputed",
}
BLOCK_ITEMS = {  # these follow a block's name and a colon
    "features_raw": "features read",
    "features_rarely_altered": "features left out, rarely altered",
    "features_nearly_always_altered": "features left out, nearly always altered",
    "features_missing_values": "features left out, missing values",
    "features_constant": "features left out, constant",
    "features_low_variance": "features left out, low variance",
    "features_kept": "features kept",
    "patients_lacking": "patients analysed without it",
    "patients_outside": "left out, patients who are not analysed",
    "samples_unmatched": "samples left out, of no known patient",
    "samples_normal": "samples left out, of normal tissue or cultures",
    "samples_extra": "samples left out, not the patient's chosen one",
    "samples_later": "patients analysed by a metastasis or relapse",
    "variants_not_counted": "variants left out, silent, rejected or in no gene",
}


def count_name(item: str, labels: Labels | None = None) -> str:
    """Without labels, columns, blocks and causes are named as in the config."""
    for prefix, pattern in ((INELIGIBLE, "ineligible by {}"), (UNKNOWN, "{} unknown")):
        if item.startswith(prefix):
            column = item.removeprefix(prefix)
            return "Left out: " + pattern.format(labels.column(column) if labels else column)
    block, _, of_block = item.partition(":")
    if of_block in BLOCK_ITEMS:
        return f"{labels.block(block) if labels else f'Block {block}'}: {BLOCK_ITEMS[of_block]}"
    if labels and item.startswith("events_of_"):
        return f"Events: {labels.cause(item.removeprefix('events_of_'), start=False)}"
    return ITEMS.get(item) or item.replace("_", " ").capitalize()
