"""Draw the figures about the featured model."""

from bencox.figures.fit import forest, hazard_ratios_over_time, traced_terms, traces
from bencox.figures.graph import model_graph
from bencox.figures.style import nothing_to_show, save
from bencox.files import read_tsv
from bencox.jobs.steps import Job, run_step
from bencox.sampling.draws import load_traces
from bencox.settings.resolved import ModelPlan


def main(job: Job) -> None:
    tables = (
        read_tsv(job.input[name], text=("block",))
        for name in ("coefficients", "diagnostics", "periods")
    )
    coefficients, diagnostics, periods = (
        table[table["model"] == job.params.name] for table in tables
    )
    plan = ModelPlan(**job.params.model)
    figures = {
        "model": model_graph(plan),
        "traces": nothing_to_show("This model has no chains of its own."),
        "forest": forest(coefficients, job.params.terms),
        "proportional_hazards": hazard_ratios_over_time(periods),
    }
    if job.input.draws:
        first_cause = diagnostics[diagnostics["cause"] == plan.components[0].cause]
        figures["traces"] = traces(
            load_traces(job.input.draws[0], traced_terms(first_cause)), first_cause
        )
    for name, figure in figures.items():
        save(figure, job.output[name], job.params.dpi)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
