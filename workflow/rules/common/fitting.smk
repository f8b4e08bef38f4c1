# Inputs and settings of the rules that prepare, sample and fit.

from bencox.settings.analyses import ChainSettings, ConvergenceSettings


@of_analysis
def split_plan(analysis, wildcards):
    return analysis.split_plan(wildcards.split)


@of_analysis
def filter_settings(analysis, wildcards):
    return analysis.filter_settings(wildcards.split) if analysis.filters_genes else None


@of_analysis
def method_settings(analysis, wildcards):
    return analysis.method(wildcards.model)


@of_analysis
def component_settings(analysis, wildcards):
    return analysis.components[wildcards.model][wildcards.cause]


@of_analysis
def chain_settings(analysis, wildcards):
    return analysis.sampler_settings(wildcards.model).only(ChainSettings)


@of_analysis
def convergence_settings(analysis, wildcards):
    return analysis.sampler_settings(wildcards.model).only(ConvergenceSettings)


@of_analysis
def fit_settings(analysis, wildcards):
    return analysis.fit_settings(wildcards.model, wildcards.split)


@of_analysis
def genes_of_component(analysis, wildcards):
    used = analysis.components[wildcards.model][wildcards.cause].used_blocks
    return rules.filter_genes.output.genes.format(**wildcards) if used else []


@of_analysis
def genes_of_model(analysis, wildcards):
    used = analysis.model_plan(wildcards.model).uses_genes and wildcards.model not in analysis.saved
    return rules.filter_genes.output.genes.format(**wildcards) if used else []


@of_analysis
def prior_table_files(analysis, wildcards):
    method = analysis.method(wildcards.model)
    blocks = analysis.components[wildcards.model][wildcards.cause].used_blocks
    priors = {method.prior_of(block) for block in blocks} or {"mixture"}
    return expand(rules.prior_table.output.spline, prior=sorted(priors))


def compiled(engine):
    return rules.compile_model.output.record.format(engine=engine)


@of_analysis
def compiled_engine(analysis, _):
    return compiled(analysis.settings.sampler.engine)


@of_analysis
def imputation_settings(analysis, wildcards):
    count = analysis.imputations(wildcards.model)
    return {"imputations": count, "seed": analysis.seed("sampler")} if count else {}


@of_analysis
def chain_files(analysis, wildcards):
    numbers = range(1, analysis.settings.sampler.chains + 1)
    return expand(rules.chain.output.draws, chain=numbers, **wildcards)


def per_sampled_cause(pattern):
    """An input function for one output of `merge`, for each cause that the job's model samples."""

    def files(analysis, wildcards):
        causes = analysis.sampled_causes(wildcards.model)
        return work(pattern, analysis, wildcards.split, model=wildcards.model, cause=causes)

    return of_analysis(files)


@of_analysis
def full_model(analysis, wildcards):
    """The model that a signature is projected from."""
    full = analysis.signatures.get(wildcards.model)
    return work(rules.fit.output.model, analysis, wildcards.split, model=full)[0] if full else []
