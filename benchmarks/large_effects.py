"""What large effects cost and gain, on a simulated transcriptome with few real effects or many."""

import warnings
from collections.abc import Iterator

from sksurv.util import Surv
from threadpoolctl import threadpool_limits

from bencox import BenCox, BencoxWarning
from bencox.arrays import stream
from bencox.sampling.build import compile_engine
from measure import CORES, Row
from real_methods import cpu_seconds
from studies.simulate import simulate_genes, simulate_outcome, simulate_truth

NAME, PATIENTS, GENES, NEW_PATIENTS = "large_effects", 500, 20_000, 1000
TRUTHS = {"small_effects_in_all": GENES, "four_large_effects": 4}


def measurements() -> Iterator[Row]:
    compile_engine("native")
    random = stream(1, "benchmark", NAME)
    x = simulate_genes(random, PATIENTS + NEW_PATIENTS, GENES, block=20, within=0.4, shared=0.2)
    for truth, effects in TRUTHS.items():
        time, event = simulate_outcome(random, x @ simulate_truth(random, x, "sparse", effects))
        y = Surv.from_arrays(event, time)
        for tool, slots in {"dense": 0, "bencox": None}.items():
            model = BenCox(large_effects=slots, random_state=1, n_jobs=CORES, verbose=False)
            started = cpu_seconds()
            with threadpool_limits(1), warnings.catch_warnings():
                warnings.simplefilter("ignore", BencoxWarning)  # the row has the gate's verdict
                model.fit(x[:PATIENTS], y[:PATIENTS])
                row = {
                    "analysis": truth,
                    "tool": tool,
                    "seconds": cpu_seconds() - started,
                    "converged": model.converged_,
                    "c_index": model.score(x[PATIENTS:], y[PATIENTS:]),
                }
            yield row
