# Inputs and settings of the rules that evaluate, draw and report.

from bencox.errors import ConfigError


def per_model(pattern):
    """An input function for an output of every model on the hold-out split."""
    return of_analysis(lambda analysis, _: work(pattern, analysis, model=analysis.models))


def predictions_of(analysis):
    pattern = rules.predict.output.predictions
    return work(pattern, analysis, model=analysis.models, dataset=analysis.datasets)


def refuse_without_test_patients(analysis):
    raise ConfigError(
        f"{analysis.place}.split.test_fraction",
        "at 0 nobody is held out, so that file is not made. Ask for tables/cross_validation.tsv,"
        " or raise the fraction.",
    )


@of_analysis
def evaluated_predictions(analysis, _):
    return predictions_of(analysis) or refuse_without_test_patients(analysis)


def sampled_files(pattern, analysis, split=HOLDOUT):
    return [
        path
        for model, cause in analysis.sampled
        for path in work(pattern, analysis, split, model=model, cause=cause)
    ]


def per_sampled_fit(pattern):
    return of_analysis(lambda analysis, _: sampled_files(pattern, analysis))


@of_analysis
def dataset_cohort(analysis, wildcards):
    return cohort_file(analysis, wildcards.dataset)


@of_analysis
def saved_models(analysis, _):
    return work(rules.fit.output.model, analysis, model=list(analysis.saved))


@of_analysis
def dataset_split(analysis, wildcards):
    """An external cohort is evaluated whole."""
    return rules.split.output.split.format(**wildcards) if wildcards.dataset == TEST else []


@of_analysis
def dataset_predictions(analysis, wildcards):
    dataset = wildcards.get("dataset", TEST)
    if dataset not in analysis.datasets:
        return predictions_in_place_of_test(analysis)
    return work(rules.predict.output.predictions, analysis, model=analysis.models, dataset=dataset)


@of_analysis
def drawn_out_of_fold(analysis, wildcards):
    return wildcards.get("dataset", TEST) not in analysis.datasets


@of_analysis
def cause_to_draw(analysis, _):
    return analysis.leading_cause


@of_analysis
def prediction_settings(analysis, wildcards):
    return analysis.prediction_settings(wildcards.model, wildcards.dataset, wildcards.split)


@of_analysis
def bootstrap_settings(analysis, _):
    return analysis.settings.bootstrap.model_copy(update={"seed": analysis.seed("bootstrap")})


@of_analysis
def bootstrap_shards(analysis, _):
    shards = range(1, analysis.settings.bootstrap.shards + 1)
    return work(rules.bootstrap.output.replicates, analysis, shard=shards)


@of_analysis
def external_cohorts(analysis, _):
    return [cohort_file(analysis, name) for name in analysis.external]


@of_analysis
def cohort_records(analysis, _):
    return [cohort_file(analysis, dataset, "record") for dataset in (TEST, *analysis.external)]


@of_analysis
def covariates_by_cohort(analysis, _):
    """The analysis's own cohort comes first."""
    return {
        name: {key: item.plain() for key, item in analysis.covariates_of(name).items()}
        for name in (analysis.settings.cohort, *analysis.external)
    }


def fold_splits(analysis, scheme):
    if scheme == "cross_validation":
        return analysis.folds
    listed = checkpoints.groups.get(analysis=analysis.name).output.groups
    return [f"group{k + 1}" for k in range(len(json.loads(Path(listed).read_bytes())))]


def predictions_in(analysis, splits):
    """Fold by fold, and within each model by model."""
    pattern = rules.predict.output.predictions
    return [
        path
        for split in splits
        for path in work(pattern, analysis, split, model=analysis.validated, dataset=TEST)
    ]


@of_analysis
def fold_predictions(analysis, wildcards):
    return predictions_in(analysis, fold_splits(analysis, wildcards.scheme))


def first_repeat_predictions(analysis):
    """Those of the first repeat's folds, which hold each patient once."""
    if not analysis.schemes:
        return []
    splits = fold_splits(analysis, analysis.schemes[0])
    return predictions_in(analysis, splits[: analysis.settings.cross_validation.folds or None])


def predictions_in_place_of_test(analysis):
    return [] if analysis.has_test else first_repeat_predictions(analysis)


@of_analysis
def group_list(analysis, wildcards):
    by_group = wildcards.scheme == "leave_group_out"
    return work(rules.groups.output.groups, analysis)[0] if by_group else []


@of_analysis
def fold_names(analysis, wildcards):
    """Those of groups are in the list of groups."""
    return analysis.folds if wildcards.scheme == "cross_validation" else []


@of_analysis
def fold_repeats(analysis, wildcards):
    repeated = wildcards.scheme == "cross_validation"
    return analysis.settings.cross_validation.repeats if repeated else 1


def per_signature_and_fold(pattern):
    def files(analysis, _):
        return work(pattern, analysis, [HOLDOUT, *analysis.folds], model=list(analysis.signatures))

    return of_analysis(files)


@of_analysis
def largest_signature(analysis, wildcards):
    return analysis.method(wildcards.model).max_genes


@of_analysis
def signature_blocks(analysis, _):
    plans = map(analysis.model_plan, analysis.signatures)
    return sorted({name for own in plans for name in own.used_blocks})


@of_analysis
def featured_plan(analysis, _):
    return analysis.model_plan(analysis.featured)


@of_analysis
def featured_draws(analysis, _):
    causes = analysis.sampled_causes(analysis.featured)
    return work(rules.merge.output.draws, analysis, model=analysis.featured, cause=causes)


@of_analysis
def resolved_settings(analysis, _):
    return analysis.resolved()
