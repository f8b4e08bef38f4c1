"""BEN-Cox as a scikit-learn estimator, with scikit-survival's conventions."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Self, TypeAlias, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data
from sksurv.base import SurvivalAnalysisMixin
from sksurv.functions import StepFunction
from sksurv.metrics import concordance_index_censored

from bencox.arrays import Array
from bencox.cohort.frames import (
    clinical_columns,
    cohort_of_frame,
    declare_cohort,
    declare_covariates,
    declare_interactions,
    events_and_times,
    features_of_frame,
    has_names,
    named_frame,
    observed,
    patients_of_frame,
    study_labels,
)
from bencox.cohort.times import DAYS_PER, risk_times
from bencox.errors import InputError, listing
from bencox.estimator_inputs import (
    NewPatients,
    as_input_errors,
    complete_cases,
    new_patients,
    period_years,
    warn,
)
from bencox.files import PathLike
from bencox.fitting.fit import fit
from bencox.inputs.expression import term_name
from bencox.inputs.frames import DataFrame, cell_text
from bencox.machine import usable_cores
from bencox.model.file import save_model
from bencox.model.old_formats import mend_unpickled
from bencox.model.patient_checks import (
    time_warnings,
    warnings_column,
)
from bencox.model.risk import predict_risks
from bencox.model.risk_groups import assign_risk_groups
from bencox.prepare.study_checks import check_studies_apart, study_covariate_warnings
from bencox.sampling.draws import inference_data
from bencox.settings.analyses import (
    AnalysisSettings,
    Evaluation,
    External,
    FigureSettings,
    FilterSettings,
    SamplerSettings,
)
from bencox.settings.base import Settings
from bencox.settings.cohorts import ALL, EXPRESSION
from bencox.settings.config import Config
from bencox.settings.faults import validated
from bencox.settings.models import BenModel, PredictorChoice
from bencox.settings.plan import Analysis
from bencox.settings.resolved import EVERYONE
from bencox.survival.concordance import concordance

Features: TypeAlias = DataFrame | Array
Section = TypeVar("Section", bound=Settings)


class _ModelOfColumns(BenModel):
    """Its variables are named after their columns, which may hold any character."""

    covariates: list[str]
    strata: list[str]
    interactions: list[list[str]]

    @property
    def by_cause(self) -> dict[str, PredictorChoice]:
        return {ALL: self}


def _scores(own: NewPatients) -> Array:
    return predict_risks(own.model, own.patients, np.zeros(0), np.zeros(0))[ALL].score


def _in_order(groups: Sequence[NewPatients], values: Callable[[NewPatients], Array]) -> Array:
    """Each study's values, in the order of X's rows."""
    order = np.argsort(np.concatenate([own.rows for own in groups]))
    return np.concatenate(list(map(values, groups)))[order]


class BenCox(SurvivalAnalysisMixin, BaseEstimator):
    """The Bayesian elastic-net Cox model. See docs/python.md.

    Parameters
    ----------
    covariates : list of columns, or dict of column to its declaration, optional
        Clinical variables, which are not penalised. Every other column is. In a list, numeric
        columns are numeric and the rest categorical. An array's columns go by their positions.
    strata : list of columns, optional
        Their levels get a baseline hazard each.
    blocks : dict of name to its `kind`, `columns` and `min_patients`, optional
        Mutations, copy number or other features, each with its own shrinkage, as in
        {"mutations": {"kind": "mutation", "columns": "*_mut"}}. The other columns are expression.
    interactions : list of pairs of covariates, optional
        As in [["age", "stage"]]. One of a pair may be a stratum.
    periods : list of times, optional
        Up to four times, in the unit of y, after which the effects may differ.
    ties : {"efron", "breslow"}
    missing_covariates : {"auto", "median", "complete", "multiple"}
        A missing covariate gets the training median or commonest level; or leaves the patient out
        of the fit; or is imputed `imputations` times, with a posterior for each. "auto" imputes
        once a covariate lacks over a tenth of its values, and otherwise takes the median.
    time_unit : {"days", "weeks", "months", "years"}, optional
        Of the times in y, and of all times given to or by the estimator. A saved model needs it.
    hyperprior, scaling, prior, hyperprior_scale, large_effects, lambda1, lambda2
        As on a model in the config; the defaults are those of ben_auto. Here and below, None means
        the config's default. `prior` may be "horseshoe", or a dict of block to prior.
    variance_quantile, top, missing
        As under `filter` in the config.
    engine, chains, warmup, draws, thin, adapt_delta, max_treedepth, continuations, keep
        As under `sampler` in the config.
    risk_groups, horizon_years
        How many groups `predict_risk_group` has; and with strata or periods, the time of the risk
        that they cut, in years whatever `time_unit` is.
    standardise : {"cohort", "model"}, optional
        New patients on another scale are refused, as by `bencox predict`. "cohort" standardises
        each feature within the rows given, and "model" takes the values as they are.
    random_state : int, RandomState or None
        An integer is the config's `seed`.
    n_jobs : int, optional
        Chains at a time. Default: one for each core.
    verbose : bool
        Whether to show the chains' progress.

    Attributes
    ----------
    coef_ : Series of shape (n_terms,)
        Posterior mean log hazard ratios, in the order of X's columns: per training SD of a
        continuous feature, for mutant against wild type, per unit of copy number, and per unit or
        level of a covariate. A feature that was filtered out has 0. Interactions come last. With
        periods, these are the effects common to all; `summary` has each period's own.
    effect_sd_ : DataFrame
        For each block, its number of features, and the median and 95% interval of its effect SD.
        With several studies, the row "expression by study" is the heterogeneity.
    converged_ : bool
        Whether the fit passed the gate.
    diagnostics_ : DataFrame
        The median, R-hat and ESS of each parameter.
    inference_data_ : ArviZ's InferenceData or DataTree
        All draws, on the standardised scale. With multiple imputation they are the pool, so take
        R-hat from `diagnostics_`, which has the worst within an imputation.
    model_ : the fitted model, as `bencox.load_model` gives it.
    unique_times_ : array of shape (n_unique_times,)
        The training patients' times, at which the predicted functions are evaluated.
    """

    # With scikit-learn's metadata routing on, cross-validation passes these on.
    __metadata_request__fit: ClassVar = {"entry": True, "study": True}
    __metadata_request__score: ClassVar = {"entry": True, "study": True}
    __metadata_request__predict: ClassVar = {"study": True}

    def __init__(
        self,
        *,
        covariates: Sequence[str | int] | Mapping[str, Mapping[str, object]] | None = None,
        strata: Sequence[str | int] | None = None,
        blocks: Mapping[str, Mapping[str, object]] | None = None,
        interactions: Sequence[Sequence[str | int]] | None = None,
        periods: Sequence[float] | None = None,
        ties: str = "efron",
        missing_covariates: str = "auto",
        imputations: int | None = None,
        time_unit: str | None = None,
        hyperprior: str = "scaled",
        scaling: str = "robust",
        prior: str | Mapping[str, str] = "mixture",
        hyperprior_scale: float | None = None,
        large_effects: int | None = None,
        lambda1: float | None = None,
        lambda2: float | None = None,
        variance_quantile: float | None = None,
        top: int | None = None,
        missing: str | None = None,
        engine: str = "native",
        chains: int | None = None,
        warmup: int | None = None,
        draws: int | None = None,
        thin: int | None = None,
        adapt_delta: float | None = None,
        max_treedepth: int | None = None,
        continuations: int | None = None,
        keep: int | None = None,
        risk_groups: int | None = None,
        horizon_years: float | None = None,
        standardise: str | None = None,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
        verbose: bool = True,
    ) -> None:
        self.covariates = covariates
        self.strata = strata
        self.blocks = blocks
        self.interactions = interactions
        self.periods = periods
        self.ties = ties
        self.missing_covariates = missing_covariates
        self.imputations = imputations
        self.time_unit = time_unit
        self.hyperprior = hyperprior
        self.scaling = scaling
        self.prior = prior
        self.hyperprior_scale = hyperprior_scale
        self.large_effects = large_effects
        self.lambda1 = lambda1
        self.lambda2 = lambda2
        self.variance_quantile = variance_quantile
        self.top = top
        self.missing = missing
        self.engine = engine
        self.chains = chains
        self.warmup = warmup
        self.draws = draws
        self.thin = thin
        self.adapt_delta = adapt_delta
        self.max_treedepth = max_treedepth
        self.continuations = continuations
        self.keep = keep
        self.risk_groups = risk_groups
        self.horizon_years = horizon_years
        self.standardise = standardise
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = True
        return tags

    def __setstate__(self, state: dict[str, Any]) -> None:
        in_older_pickles: dict[str, Any] = {
            "standardise": None,
            "large_effects": 0,
            "_categories": {},
        }
        super().__setstate__(in_older_pickles | state)
        if "model_" in state and "_unit_given" not in state:  # pickled in the time of format 2
            self._unit_given = bool(self.time_unit)
            mend_unpickled(self.model_)

    def _section(self, kind: type[Section], **fixed: object) -> Section:
        """The arguments that this section of the config has, checked as they are there."""
        given = {key: value for key, value in self.get_params().items() if value is not None}
        own = {key: given[key] for key in kind.model_fields if key in given}
        return validated(kind, own | fixed)

    def _analysis(
        self, frame: pd.DataFrame, days_per_unit: float | None, of_studies: bool
    ) -> Analysis:
        """The arguments as a config of one cohort and one model, so that its rules apply."""
        covariates, strata = declare_covariates(frame, self.covariates, self.strata)
        cohort = declare_cohort(frame, self.blocks, covariates | strata)
        features = features_of_frame(frame, clinical_columns(covariates, strata), cohort.blocks)
        if not (any(features.values()) or covariates):
            raise InputError("X has no column to fit a coefficient to.")
        model = self._section(
            _ModelOfColumns,
            genes=bool(features[EXPRESSION]),
            blocks=True,
            covariates=list(covariates),
            strata=list(strata),
            interactions=declare_interactions(frame, self.interactions, covariates | strata),
            periods=period_years(self.periods, days_per_unit),
        )
        seed, name = self.random_state, "ben_auto" if model.hyperprior == "scaled" else "ben"
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        analysis = self._section(
            AnalysisSettings,
            cohort="X",
            models=[name],
            seed=int(seed),
            filter=self._section(
                FilterSettings, **({"missing": self.missing or "impute"} if of_studies else {})
            ),
            sampler=self._section(SamplerSettings),
            evaluation=self._section(Evaluation),
            figures=self._section(FigureSettings),
        )
        config = Config.model_construct(  # type: ignore[call-arg]
            cohorts={"X": cohort}, models={name: model}, analyses={"BenCox": analysis}
        )
        return Analysis("BenCox", config)

    def fit(
        self, X: Features, y: Array, entry: ArrayLike | None = None, study: ArrayLike | None = None
    ) -> Self:
        """Sample the posterior.

        X has shape (n_samples, n_features). y is scikit-survival's structured array of shape
        (n_samples,): whether the event happened, then the time in `time_unit`. With delayed
        entry, `entry` has shape (n_samples,): the time after which each patient is at risk.

        With a `study` label for each patient, the model is hierarchical. Each study is scaled
        within itself, and NaN marks the genes that it lacks. Give `study` to `predict` and its
        relatives too: a label that training did not see is scaled within its rows there.
        """
        if self.time_unit not in (None, *DAYS_PER):
            raise InputError(
                f"time_unit must be one of {listing(DAYS_PER)}, not '{self.time_unit}'."
            )
        days_per_unit = DAYS_PER[self.time_unit] if self.time_unit else None
        workers = self.n_jobs if self.n_jobs and self.n_jobs > 0 else usable_cores()
        with as_input_errors():
            frame = named_frame(X)
            analysis = self._analysis(frame, days_per_unit, study is not None)
            (name,), blocks = analysis.models, analysis.cohort.blocks
            settings = analysis.fit_settings(name, EVERYONE)
            component, labels = settings.components[0], study_labels(study, frame.index)
            cohort = cohort_of_frame(frame, y, component, days_per_unit, blocks, entry, labels)
            check_studies_apart(dict(cohort.studies()))
            cohort.record["warnings"] += study_covariate_warnings(cohort, analysis.covariates)
            if self.missing_covariates == "complete":
                cohort = complete_cases(cohort, analysis.split_plan(EVERYONE))
            fitted = fit(name, cohort, settings, workers=workers, show_progress=self.verbose)

        # Nothing is kept before here, so that a refused refit leaves the last fit as it was.
        self._blocks, self._days_per_unit = blocks, days_per_unit or 1.0
        self._delayed_entry = cohort.outcome.entry is not None
        self._unit_given = bool(self.time_unit)
        posterior = fitted.posteriors[ALL]
        self.model_, self._draws = fitted.model, posterior.draws
        self.converged_, self.diagnostics_ = posterior.verdict.converged, posterior.parameters
        self._columns = list(frame.columns)
        self._categories = {
            name: set(map(cell_text, column.cat.categories))
            for name, column in frame.select_dtypes("category").items()
        }
        # This sets n_features_in_ and feature_names_in_.
        validate_data(self, frame if has_names(X) else X, skip_check_array=True)
        self.unique_times_ = np.unique(events_and_times(y, days_per_unit)[1])
        warn(cohort.record["warnings"] + cohort.record["named_patients"])
        warn(fitted.warnings + posterior.verdict.warnings)
        if not self.converged_:
            problems = "; ".join(posterior.verdict.problems).replace("sampler.", "")
            warn([f"BenCox did not converge, so its results may be wrong: {problems}."])
        return self

    @property
    def _known_unit(self) -> float | None:
        """In days, if the fit had a `time_unit`."""
        return self._days_per_unit if self._unit_given else None

    @property
    def coef_(self) -> pd.Series:
        means, predictors = self.summary()["mean"], self.model_.components[0].predictors
        terms = {item.declared.column: item.terms for item in predictors.covariates}
        terms |= {item.declared.column: [] for item in predictors.strata}
        features = features_of_frame(pd.DataFrame(columns=self._columns), terms, self._blocks)
        for block, own in features.items():
            terms |= {column: [term_name(block, feature)] for column, feature in own.items()}
        ordered = [term for column in self._columns for term in terms[column]]
        ordered += [term for item in predictors.interactions for term in item.terms]
        return means.reindex(ordered, fill_value=0.0).rename("coef")

    @property
    def effect_sd_(self) -> pd.DataFrame:
        check_is_fitted(self)
        part = self.model_.components[0]
        rows = [
            (block, part.shrunk_blocks[block], *quantiles)
            for block, quantiles in part.details.get("effect_sd", {}).items()
        ]
        columns = ["block", "features", "effect_sd", "lower", "upper"]
        return pd.DataFrame(rows, columns=columns).set_index("block")

    @property
    def inference_data_(self) -> Any:
        check_is_fitted(self)
        return inference_data(self._draws)

    def summary(self) -> pd.DataFrame:
        """One row per term: the log hazard ratio's mean, SD and 95% interval, in `coef_`'s units,
        the hazard ratio, a feature's probability of a large effect, and R-hat and ESS."""
        check_is_fitted(self)
        table = pd.DataFrame(self.model_.components[0].summary).set_index("term")
        table["probability_large"] = table.get("probability_large", np.nan)
        diagnostics = self.diagnostics_.drop_duplicates("parameter", keep="last").set_index(
            "parameter"
        )
        return table.join(diagnostics.drop(columns="median"))

    def _training_columns(self, X: Features) -> pd.DataFrame:
        """By name if both sides have names, and otherwise by position."""
        frame, named = named_frame(X), has_names(X)
        if not (named and hasattr(self, "feature_names_in_")):
            try:  # it warns if one side has names
                validate_data(self, frame if named else X, reset=False, skip_check_array=True)
            except ValueError as error:
                raise InputError(str(error)) from None
            return frame.set_axis(self._columns, axis=1)
        if lacking := [name for name in self._columns if name not in frame]:
            raise InputError(f"X lacks the columns {listing(lacking)}, which it had in training.")
        return frame[self._columns]

    def _patients(
        self, X: Features, study: ArrayLike | None, in_fold: bool = False
    ) -> list[NewPatients]:
        check_is_fitted(self)
        with as_input_errors():
            standardise = self._section(External, cohort="X", horizon_years=None).standardise
            frame, component = self._training_columns(X), self.model_.fit_settings.components[0]
            given, labels = (
                patients_of_frame(frame, component, self._blocks),
                study_labels(study, frame.index),
            )
            return list(
                new_patients(self.model_, given, labels, standardise, self._categories, in_fold)
            )

    def predict(self, X: Features, study: ArrayLike | None = None) -> Array:
        """Risk scores of shape (n_samples,): posterior mean log hazard ratios against the average
        training patient. Higher is worse. They compare only within a stratum, and a study."""
        return _in_order(self._patients(X, study), _scores)

    def predict_risk_group(self, X: Features, study: ArrayLike | None = None) -> Array:
        """Groups of shape (n_samples,), from 1 for the lowest risk, by the cut-points that `fit`
        stored in `model_.risk_groups`. A patient who can be given none gets 0."""
        groups = self._patients(X, study)
        return _in_order(groups, lambda own: assign_risk_groups(own.model, own.patients)[ALL])

    def score(
        self, X: Features, y: Array, entry: ArrayLike | None = None, study: ArrayLike | None = None
    ) -> float:
        """Harrell's C of `predict`, from pairs of patients of one study. With `entry`, a patient is
        compared with an event only if they had entered before it."""
        groups = self._patients(X, study, in_fold=True)
        scores = _in_order(groups, _scores)
        if entry is None and self._delayed_entry:
            warn(
                [
                    "The model was fitted with delayed entry, but score got no `entry`, and takes"
                    " these patients as observed from the origin. Pass it; in cross-validation,"
                    " with sklearn.set_config(enable_metadata_routing=True)."
                ]
            )
        with as_input_errors():
            if entry is None and len(groups) == 1:
                return concordance_index_censored(*events_and_times(y, 1), scores)[0]
            seen = observed(named_frame(X), y, entry, self._known_unit)
        warn(seen.warnings)
        own, within = (
            seen.outcome,
            _in_order(groups, lambda own: np.full(len(own.rows), own.rows[0])),
        )
        found = concordance(
            own.time, own.event, scores[seen.rows], stratum=within[seen.rows], entry=own.entry
        )
        return float(found[0])

    def predict_risk(
        self, X: Features, times: ArrayLike, study: ArrayLike | None = None
    ) -> pd.DataFrame:
        """The probability of the event by each of `times`, in `time_unit`, with its 95% interval.

        Returns n_samples x n_times rows, under X's index, with the columns time, risk_score, risk,
        risk_lower, risk_upper and warnings. A risk that the training data cannot give is NaN.
        """
        groups, tables = self._patients(X, study), []
        with as_input_errors():
            at = risk_times(times, self._known_unit, "times")
        days = at * self._days_per_unit
        for rows, model, patients, flags in groups:
            warn(time_warnings(model, patients.clinical, days)[1])
            columns = {
                "time": np.tile(at, len(flags)),
                **predict_risks(model, patients, days, days)[ALL].as_columns(),
                "warnings": warnings_column(model, patients, flags, days),
            }
            tables.append(pd.DataFrame(columns, index=rows.repeat(len(at))))
        table = pd.concat(tables).sort_index(kind="stable")
        return table.set_axis(named_frame(X).index.repeat(len(at)))

    def _risk_curves(self, X: Features, study: ArrayLike | None) -> Array:
        """At `unique_times_`."""

        def curves(own: NewPatients) -> Array:
            days = self.unique_times_ * self._days_per_unit
            risks = predict_risks(own.model, own.patients, days, days[:0])[ALL].mean
            if np.isnan(risks).any():
                warn(time_warnings(own.model, own.patients.clinical, days[-1:])[1])
            return risks

        return _in_order(self._patients(X, study), curves)

    def _as_functions(self, values: Array, return_array: bool) -> Array:
        if return_array:
            return values
        functions = np.empty(len(values), object)
        functions[:] = [StepFunction(self.unique_times_, row) for row in values]
        return functions

    def predict_survival_function(
        self, X: Features, return_array: bool = False, study: ArrayLike | None = None
    ) -> Array:
        """Posterior mean survival: StepFunctions of time in `time_unit`, of shape (n_samples,), or
        with `return_array` their values, of shape (n_samples, n_unique_times)."""
        return self._as_functions(1 - self._risk_curves(X, study), return_array)

    def predict_cumulative_hazard_function(
        self, X: Features, return_array: bool = False, study: ArrayLike | None = None
    ) -> Array:
        """Minus the log of `predict_survival_function`, in the same shapes."""
        survival = np.maximum(1 - self._risk_curves(X, study), np.finfo(float).tiny)
        return self._as_functions(-np.log(survival), return_array)

    def save(self, path: PathLike) -> None:
        """Write the .bencox file that `bencox predict` and `bencox.load_model` read."""
        check_is_fitted(self)
        if not self._unit_given:
            warn(["No time_unit was given, so the saved model takes y's times for days."])
        save_model(self.model_, path)
