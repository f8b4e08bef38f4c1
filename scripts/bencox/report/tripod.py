"""Where a report answers the items of TRIPOD+AI (Collins et al., BMJ 2024;385:e078378).

The numbers are the checklist's, and the topics are our short names for its items. An item cites
the parts that the document really has; with none of them, it is left to the authors.
"""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from bencox.report.document import Document, Paragraph, Part, Section, Table, name_of

ANSWERED, PARTLY, AUTHORS, NOT_APPLICABLE = "answered", "partly", "authors", "not applicable"
COLUMNS = ["item", "topic", "status", "where", "left_to_authors"]


class Item(NamedTuple):
    number: str
    topic: str
    keys: str = ""  # of the parts that answer it, with spaces between
    rest: str = ""  # what those leave to the authors
    needs: str = ""  # the key of a part without which the others do not answer it
    if_done: bool = False  # it asks only about something that a study may not do


# The checklist asks these only of a study that develops a model.
OF_DEVELOPMENT = {"9a", "12a", "12b", "12c", "15", "22", "27a", "27b"}
PATIENTS = "characteristics compared_characteristics"
ITEMS = (
    Item("1", "Title"),
    Item("2", "Abstract"),
    Item("3a", "Clinical context and earlier models"),
    Item("3b", "Intended patients, use and users"),
    Item("3c", "Known inequalities in health"),
    Item("4", "Aims"),
    Item("5a", "Sources of data", "data_methods", "Their design, and how representative they are"),
    Item("5b", "Dates of accrual and follow-up"),
    Item("6a", "Setting and centres"),
    Item("6b", "Eligibility", "data_methods counts", "The source study's own criteria"),
    Item("6c", "Treatments", "treatment", "Any others, and what each consisted of"),
    Item(
        "7",
        "Preparing the data",
        "data_methods predictor_methods missing_methods counts",
        "Earlier steps; checks by social group",
    ),
    Item(
        "8a",
        "Outcome and horizon",
        "outcome_methods",
        "Why this outcome, how it was ascertained, and the time origin if none is stated",
    ),
    Item("8b", "Who judged the outcome"),
    Item("8c", "Blinding of the outcome"),
    Item("9a", "Candidate predictors", "predictor_methods", "Why these were chosen"),
    Item(
        "9b",
        "Definitions of predictors",
        "predictor_methods model_methods",
        "How and when they were measured",
    ),
    Item("9c", "Who judged the predictors"),
    Item("10", "Why the sample is large enough"),
    Item("11", "Missing data", "missing_methods counts", "Why values are missing"),
    Item("12a", "Partition of the data", "data_methods evaluation_methods", "Why of these sizes"),
    Item("12b", "Form and scaling of predictors", "predictor_methods model_methods"),
    Item(
        "12c",
        "Model, tuning and internal validation",
        "model_methods evaluation_methods",
        "Why this model, and any others that were tried",
    ),
    Item(
        "12d",
        "Handling of clusters",
        "evaluation_methods",
        "Whether coefficients differ between them",
        needs="each_group",
    ),
    Item("12e", "Measures of performance", "evaluation_methods", "Why these"),
    Item("12f", "Method of updating", "model_methods", needs="recalibration", if_done=True),
    Item("12g", "How predictions were computed", "model_methods model_file"),
    Item("13", "Correction of class imbalance", if_done=True),
    Item("14", "Fairness"),
    Item(
        "15",
        "Output and thresholds",
        "model_file risk_groups",
        "The clinical reason for any threshold",
    ),
    Item(
        "16",
        "Development against evaluation data",
        "external_cohort validation",
        "Differences in setting, eligibility and measurement",
    ),
    Item("17", "Ethics and consent"),
    Item("18a", "Funding"),
    Item("18b", "Competing interests"),
    Item("18c", "Protocol"),
    Item("18d", "Registration"),
    Item("18e", "Access to the data"),
    Item("18f", "Access to the code", "settings", "Where the code and the config can be had"),
    Item("19", "Involvement of patients and the public"),
    Item("20a", "Flow of patients", "flow counts"),
    Item("20b", "Characteristics", PATIENTS, "Dates, and whatever the models do not use"),
    Item(
        "20c",
        "Characteristics beside the development data",
        "compared_characteristics",
        "The distributions of genes and other features",
    ),
    Item(
        "21",
        "Patients and events in each analysis",
        f"{PATIENTS} counts",
        "Those of any folds, also in tuning",
    ),
    Item(
        "22",
        "The full model",
        "model_file formula nomogram",
        "Where it is deposited, and on what terms",
    ),
    Item(
        "23a",
        "Performance, with intervals",
        "performance subgroup_performance calibration",
        "Any other key subgroups",
    ),
    Item("23b", "Performance across clusters", "each_group", if_done=True),
    Item(
        "24",
        "Results of updating",
        "recalibration performance",
        needs="recalibration",
        if_done=True,
    ),
    Item("25", "Interpretation"),
    Item("26", "Limitations"),
    Item("27a", "Poor or missing inputs in practice"),
    Item("27b", "What users must do and know"),
    Item("27c", "Next steps"),
)


def _row(item: Item, document: Document, develops: bool) -> tuple[str, str, str]:
    """The status, the place, and what is left."""
    if item.number in OF_DEVELOPMENT and not develops:
        return NOT_APPLICABLE, "", "Cite the models' sources"
    if item.number == "9b" and not develops:  # the methods do not list a saved model's predictors
        return AUTHORS, "", "All"
    parts = document.find(*item.keys.split())
    if not parts or (item.needs and not document.find(item.needs)):
        return (
            (NOT_APPLICABLE, "", "Say that it was not done")
            if item.if_done
            else (AUTHORS, "", "All")
        )
    return PARTLY if item.rest else ANSWERED, ", ".join(map(name_of, parts)), item.rest


def tripod_table(document: Document, develops: bool) -> pd.DataFrame:
    """An analysis of saved models alone `develops` none."""
    rows = [(item.number, item.topic, *_row(item, document, develops)) for item in ITEMS]
    return pd.DataFrame(rows, columns=COLUMNS)


def tripod_chapter(table: pd.DataFrame) -> Iterator[Part]:
    openings = {
        ANSWERED: "",
        PARTLY: "Partly: ",
        AUTHORS: "Nowhere",
        NOT_APPLICABLE: "Not applicable",
    }
    shown = pd.DataFrame(
        {
            "Item": table["item"] + ". " + table["topic"],
            "Answered in": table["status"].map(openings) + table["where"],
            "Left to the authors": table["left_to_authors"],
        }
    )
    yield Section("tripod", "TRIPOD+AI", level=1)
    yield Paragraph(
        "The items are those of Collins et al., BMJ 2024;385:e078378, under short names. Check a"
        " manuscript against the checklist's own wording."
    )
    yield Table("checklist", "Where this report answers each item.", shown, prose=True)
