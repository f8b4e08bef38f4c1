"""The real cohorts: seven of TCGA's cancers, and four from SurvSet."""

import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from sksurv.util import Surv

from bencox.cohort.cohort import Cohort
from bencox.cohort.frames import cohort_of_frame, declare_covariates
from bencox.cohort.times import DAYS_PER
from bencox.inputs.expression import Block
from bencox.inputs.genes import Gene
from bencox.settings.cohorts import BlockKind, BlockSettings
from bencox.settings.resolved import ComponentSettings
from environments import survset_python

TCGA = ("BLCA", "GBMLGG", "HNSC", "KIRP", "LUAD", "PAAD", "STAD")
# Their blocks beside expression, each with its kind and its columns' ending.
OMICS: dict[str, tuple[BlockKind, str]] = {
    "copy_number": ("copy_number", "_cnv"),
    "mutations": ("mutation", "_mut"),
}
NOISE, NOISE_FEATURES = "noise", 5000
# Each one's unit of time, its genes' prefix, and the clinical variables known at the start.
SURVSET = {
    "DBCD": ("years", "num_gene_", []),
    "DLBCL": ("years", "num_gene_", []),
    "gse1992": ("months", "num_HS_", ["num_age", "fac_er_positive", "fac_node_status"]),
    "gse4335": ("months", "num_HS_", ["num_age", "fac_er_status"]),
}
COHORTS = (*TCGA, *SURVSET)
EXPORT = (
    "import sys; from SurvSet.data import SurvLoader;"
    " SurvLoader().load_dataset(sys.argv[1])['df'].to_csv(sys.argv[2], index=False)"
)


@dataclass(frozen=True)
class RealCohort:
    cohort: Cohort
    clinical: ComponentSettings  # without genes; it may have no covariates either


def _assemble(
    genes: pd.DataFrame, clinical: pd.DataFrame, event: pd.Series, time: pd.Series, unit: str
) -> RealCohort:
    frame = pd.concat([genes, clinical], axis=1)
    component = ComponentSettings(
        genes=False, ties="efron", covariates=declare_covariates(frame, list(clinical), None)[0]
    )
    return RealCohort(
        cohort_of_frame(frame, Surv.from_arrays(event, time), component, DAYS_PER[unit]), component
    )


def _with_blocks(real: RealCohort, table: pd.DataFrame, seed: int) -> RealCohort:
    """Add the table's other omics, and a block of simulated noise."""
    patients = real.cohort.patients
    blocks, table = dict(patients.blocks), table.loc[patients.ids]
    for name, (kind, ending) in OMICS.items():
        if not (own := table.filter(regex=f"{ending}$")).empty:
            blocks[name] = Block(
                name,
                patients.ids,
                list(map(Gene, own.columns)),
                own.to_numpy(np.float32),
                kind=kind,
                min_patients=BlockSettings.model_fields["min_patients"].default,
            )
    noise = np.random.default_rng(seed).standard_normal((len(table), NOISE_FEATURES), np.float32)
    names = [Gene(f"noise_{j}") for j in range(NOISE_FEATURES)]
    blocks[NOISE] = Block(NOISE, patients.ids, names, noise)
    return replace(real, cohort=replace(real.cohort, patients=replace(patients, blocks=blocks)))


def load(name: str, tcga: Path, work: Path) -> RealCohort:
    if name in TCGA:
        table = pd.read_csv(tcga / f"tcga_{name.lower()}_all_clean.csv.zip", low_memory=False)
        table = table.drop_duplicates("case_id").set_index("case_id")  # it has a row per slide
        genes, clinical = table.filter(regex="_rnaseq$"), table[["age", "is_female"]]
        real = _assemble(
            genes, clinical, table["censorship"] == 0, table["survival_months"], "months"
        )
        return _with_blocks(real, table, seed=TCGA.index(name))
    if not (file := work / f"{name}.parquet").exists():
        subprocess.run(
            [survset_python(), "-c", EXPORT, name, text := file.with_suffix(".csv")], check=True
        )
        pd.read_csv(text, index_col="pid", low_memory=False).to_parquet(
            partial := file.with_suffix(".partial")
        )
        partial.replace(file)
        text.unlink()
    table, (unit, prefix, clinical) = pd.read_parquet(file), SURVSET[name]
    genes = table.filter(regex=f"^{prefix}")
    genes = genes.loc[:, ~genes.columns.str.casefold().duplicated()]
    return _assemble(genes, table[clinical], table["event"] == 1, table["time"], unit)
