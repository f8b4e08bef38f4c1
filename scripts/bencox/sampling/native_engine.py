"""One chain through our own driver, stan/native/."""

import json
import re
import subprocess

import numpy as np

from bencox.sampling.request import (
    GRADIENT_COUNT,
    STATISTICS,
    ChainState,
    EngineStopped,
    Output,
    Request,
)

SETTINGS = (
    "seed",
    "chain",
    "warmup_phases",
    "draws",
    "thin",
    "adapt_delta",
    "max_treedepth",
)


def _follow(command: list[str], request: Request) -> str:
    """Run the chain to its end. A line that is only a number is the iteration that it reached."""
    said = ""
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        try:
            for line in process.stdout or ():
                if line.strip().isdigit():
                    request.on_iteration(int(line))
                else:
                    said += line
        except BaseException:
            process.kill()
            raise
    if process.returncode:
        raise EngineStopped(
            GRADIENT_COUNT.sub("", said).strip() or f"it ended with status {process.returncode}"
        )
    return said


def run(request: Request) -> Output:
    data_file, draws_file = request.scratch / "data.json", request.scratch / "draws.bin"
    settings = {key: getattr(request, key) for key in SETTINGS}
    start = {name: values.tolist() for name, values in request.start._asdict().items()}
    data_file.write_text(json.dumps({**request.data, **settings, **start}))
    said = _follow([str(request.binary), str(data_file), str(draws_file)], request)
    content = np.fromfile(draws_file, np.uint8)
    sampled, large = len(request.start.position), len(request.start.large)
    rows, end = np.split(content, [-8 * (1 + 3 * sampled + large)])
    table, state = rows.view(np.float32).reshape(request.draws, -1), end.view(np.float64).copy()
    terms = request.parameter_sizes["gene_raw"] + request.parameter_sizes["covariate_raw"]
    statistics, slots, hyperparameters, beta = np.split(
        table, [len(STATISTICS), len(STATISTICS) + large, table.shape[1] - terms], axis=1
    )
    (version,), (gradients,) = (
        re.findall(r"^Stan (\S+)$", said, re.MULTILINE),
        GRADIENT_COUNT.findall(said),
    )
    return Output(
        beta,
        hyperparameters,
        statistics,
        int(gradients),
        version,
        ChainState(state[0], *np.split(state[1:], sampled * np.arange(1, 4))),
        slots,
    )
