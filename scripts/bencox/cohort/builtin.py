"""GSE7390 (Desmedt et al. 2007), as scikit-survival ships it."""

import numpy as np

from bencox.cohort.people import Register, Source
from bencox.inputs.columns import Columns
from bencox.inputs.expression import Block
from bencox.inputs.genes import Gene
from bencox.inputs.patients import Patients


def read_gse7390() -> Source:
    from sksurv.datasets import load_breast_cancer

    features, outcome = load_breast_cancer()
    clinical = features[["age", "size", "er", "grade"]].astype(str).replace("unkown", "")
    clinical["days"] = outcome["t.tdm"].astype(str)
    clinical["status"] = np.where(outcome["e.tdm"], "distant metastasis", "none")
    probes = features.filter(regex="^X")
    # The package has no ids, and R put an X before each probe's name.
    ids = [f"GSE7390-{row + 1:03}" for row in range(len(features))]
    patients = Patients.of_expression(
        Block("GSE7390", ids, [Gene(name[1:]) for name in probes], probes.to_numpy(np.float32)),
        Columns(
            "GSE7390",
            list(clinical),
            clinical.to_numpy().tolist(),
            [f"patient {name}" for name in ids],
        ),
    )
    return Source(patients, ids, Register(ids, ids, patients.clinical))
