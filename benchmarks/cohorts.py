"""The benchmark's cohorts as files, and the config that reads them. Most are simulated."""

import subprocess
import tarfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bencox.arrays import Array, stream
from bencox.inputs.gene_labels import read_gene_list
from bencox.inputs.genes import Gene
from bencox.project import CONFIG
from studies.simulate import simulate_genes, simulate_outcome, simulate_truth

OUTCOME = {"time": "time", "unit": "days", "status": "event", "event": [1], "censored": [0]}
EXPORT_DBCD = (
    "import sys; from SurvSet.data import SurvLoader;"
    " SurvLoader().load_dataset('DBCD')['df'].to_csv(sys.argv[1], index=False)"
)


def simulated(patients: int, genes: int) -> tuple[Array, Array, Array]:
    """Blocks of 20 correlated genes, ten factors across all, and 50 genes with an effect."""
    random = stream(1, "benchmark", patients, genes)
    x = simulate_genes(random, patients, genes, block=20, within=0.4, shared=0.2)
    return x, *simulate_outcome(random, x @ simulate_truth(random, x, "sparse", 50, strength=0.7))


def write_simulated_table(
    path: Path, patients: int, genes: int, with_age: bool = False
) -> dict[str, Any]:
    """The age has no effect."""
    x, time, event = simulated(patients, genes)
    table = pd.DataFrame(x.astype(np.float32), columns=[f"G{j + 1}" for j in range(genes)])
    clinical = {"time": time, "event": event.astype(int)}
    clinical["age"] = stream(1, "age").normal(60, 10, patients).round()
    pd.concat([table, pd.DataFrame(clinical)], axis=1).to_csv(
        path, index_label="patient_id", float_format="%.4f"
    )
    cohort = {"table": str(path), "genes": {"first": "G1", "last": f"G{genes}"}, "outcome": OUTCOME}
    return cohort | ({"covariates": {"age": {"type": "numeric"}}} if with_age else {})


def write_simulated_study(folder: Path, patients: int = 1980, genes: int = 20000) -> Path:
    """A cBioPortal archive of the real METABRIC's size, with the panel's names among its genes."""
    x, time, event = simulated(patients, genes)
    ids, panel = (
        [f"SIM-{row:04}" for row in range(patients)],
        read_gene_list(CONFIG / "genes" / "metabric_panel.tsv"),
    )
    names = [
        panel[j // 40] if j % 40 == 0 and j // 40 < len(panel) else Gene(f"SIM{j}")
        for j in range(genes)
    ]
    (study := folder / "simulated_study").mkdir(exist_ok=True)
    clinical = {
        "PATIENT_ID": ids,
        "SAMPLE_ID": ids,
        "OS_MONTHS": time / 30.4375,
        "OS_STATUS": np.where(event, "1:DECEASED", "0:LIVING"),
    }
    pd.DataFrame(clinical).to_csv(study / "data_clinical.txt", sep="\t", index=False)
    (study / "meta_clinical.txt").write_text(
        "datatype: SAMPLE_ATTRIBUTES\ndata_filename: data_clinical.txt\n"
    )
    (study / "meta_mrna.txt").write_text(
        "genetic_alteration_type: MRNA_EXPRESSION\nstable_id: mrna\ndata_filename: data_mrna.txt\n"
    )
    with (study / "data_mrna.txt").open("w") as file:
        print("Hugo_Symbol", "Entrez_Gene_Id", *ids, sep="\t", file=file)
        line = "%s\t%s" + "\t%.5f" * patients + "\n"
        file.writelines(
            line % (gene.name, gene.entrez, *(values + 8).tolist())
            for gene, values in zip(names, x.T, strict=True)
        )
    with tarfile.open(
        path := folder / "simulated_study.tar.gz", "w:gz", compresslevel=1
    ) as archive:
        archive.add(study, study.name)
    return path


def write_cohorts(folder: Path, metabric_archive: str | None, peer_python: Path) -> dict[str, Any]:
    subprocess.run([peer_python, "-c", EXPORT_DBCD, folder / "dbcd.csv"], check=True)
    study = {"archive": str(write_simulated_study(folder)), "profile": "mrna"}
    whole = {"filter": {"variance_quantile": 0}}
    auto = {"models": ["null_cox", "fair_ridge", "ben_auto"]}
    labelled = {**whole, "note": "This cohort is simulated."}
    return {
        "cohorts": {
            "metabric": {"cbioportal": {"archive": metabric_archive}},
            "metabric_transcriptome": {"cbioportal": study},
            "panel_of_simulated_study": {"like": "metabric", "cbioportal": study},
            "dbcd": {
                "table": str(folder / "dbcd.csv"),
                "id": "pid",
                "genes": {"first": "num_gene_1", "last": "num_gene_4919"},
                "outcome": OUTCOME | {"unit": "years"},
            },
            "tall": write_simulated_table(folder / "tall.csv", 19000, 440),
            "rna_seq": write_simulated_table(folder / "rna_seq.csv", 500, 60000),
            "genes_x10": write_simulated_table(folder / "genes_x10.csv", 1903, 4400),
        },
        "defaults": {"sampler": {"require_convergence": False}},
        "analyses": {
            "metabric": {"sampler": {"engine": "native"}},
            "dbcd": {"cohort": "dbcd", **whole},
            "metabric_transcriptome": labelled,
            "metabric_auto": {"cohort": "metabric", **auto},
            "metabric_transcriptome_auto": labelled,
            "rna_seq": {"cohort": "rna_seq", **auto, **labelled},
            "tall": {"cohort": "tall", "sampler": {"draws": 750}, **labelled},
            # Just long enough to time a gradient.
            "genes_x10": {
                "cohort": "genes_x10",
                "models": ["ben"],
                "sampler": {"chains": 2, "warmup": 200, "draws": 600, "thin": 1},
                **labelled,
            },
        },
    }
