"""Where a model comes from, if it was read from a file and not fitted. See docs/predict.md."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict  # the one that pydantic can check


class Update(TypedDict):
    """What recalibration found for one cause."""

    events: int
    slope: NotRequired[float]  # absent if only the baseline was estimated
    se: NotRequired[float]


class Origin(TypedDict):
    file: str  # its name, without the folder
    sha256: str
    format: int
    name: str  # of the model in that file
    training_patients: int
    training_events: int
    training_event: str  # in words
    event: str  # the same, of the cohort that the model was brought to
    standardise: Literal["cohort", "model"]
    recalibrate: Literal["none", "baseline", "slope"]
    patients: int  # on whom it was standardised or recalibrated
    features: int  # in that file
    absent: list[str]  # those that the cohort lacks, and the model has lost
    absent_weight: float
    overlap: str  # why the cohort seems to hold that file's training patients; usually empty
    updates: dict[str, Update]  # by cause
    warnings: list[str]
    earlier: NotRequired["Origin"]  # if that file was itself recalibrated
