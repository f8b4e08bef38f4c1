"""Draw the figures about the featured model."""

from bencox.figures.fit import hazard_ratios_over_time, traced_terms, traces
from bencox.figures.forest import forest
from bencox.figures.graph import model_graph
from bencox.figures.style import nothing_to_show, save
from bencox.files import read_tsv
from bencox.jobs.steps import Job, run_step
from bencox.sampling.draws import load_traces
from bencox.settings.labels import Labels
from bencox.settings.resolved import ModelPlan


def main(job: Job) -> None:
    tables = (
        read_tsv(job.input[name], text=("block",))
        for name in ("coefficients", "diagnostics", "periods")
    )
    coefficients, diagnostics, periods = (
        table[table["model"] == job.params.name] for table in tables
    )
    plan, labels = ModelPlan(**job.params.model), Labels(**job.params.labels)
    leading = job.params.cause
    figures = {
        "model": model_graph(plan, labels),
        "traces": nothing_to_show("This model has no chains of its own."),
        "forest": forest(coefficients, job.params.terms, labels, leading),
        "proportional_hazards": hazard_ratios_over_time(periods, labels, leading),
    }
    if job.input.draws:
        causes = [part.cause for part in plan.components]
        shown = causes.index(leading) if leading in causes else 0
        own = diagnostics[diagnostics["cause"] == causes[shown]]
        draws = load_traces(job.input.draws[shown], traced_terms(own))
        figures["traces"] = traces(draws, own, labels, causes[shown])
    for name, figure in figures.items():
        save(figure, job.output[name], job.params.dpi)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
