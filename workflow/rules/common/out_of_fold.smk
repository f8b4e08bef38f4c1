# Inputs and settings of the rules that read every patient's out-of-fold predictions.

from types import SimpleNamespace

from bencox.errors import ConfigError


def asked_for(analysis, key, value):
    """A table may be named as a target although the config does not make it."""
    if not value:
        raise ConfigError(analysis.place, f"that table needs `{key}`. Set it.")
    return value


def of_first_scheme(function):
    """Out-of-fold results come from the folds or, without any, from the groups left out."""

    def with_scheme(analysis, _):
        scheme = asked_for(analysis, "cross_validation.folds", analysis.schemes)[0]
        return function(SimpleNamespace(analysis=analysis.name, scheme=scheme))

    return of_analysis(with_scheme)


def named_settings(name):
    """A params function for a property of the analysis that holds settings by name."""

    def plain(analysis, _):
        named = asked_for(analysis, name, getattr(analysis, name))
        return {key: item.plain() for key, item in named.items()}

    return of_analysis(plain)


@of_analysis
def blocks_in_use(analysis, _):
    used = (name for part in analysis.all_components for name in part.used_blocks)
    return list(dict.fromkeys(used))


@of_analysis
def bootstrap_seed(analysis, _):
    return analysis.seed("bootstrap")


def out_of_fold_tables_of(analysis):
    wanted = {
        "out_of_fold_table": analysis.schemes,
        "subgroup_tables": analysis.subgroups,
        "treatment_table": analysis.treatment,
    }
    outputs = [file for name in wanted if wanted[name] for file in getattr(rules, name).output]
    return work(outputs, analysis)
