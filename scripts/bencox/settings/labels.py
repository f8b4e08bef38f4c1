"""What pages and figures print for a model, covariate, level, cause, block, cohort or term.

Labels are for readers. Files and messages keep the config's names, and no fit depends on a label.
"""

import re
from collections.abc import Collection, Iterable, Mapping

from bencox.labels import label_key, name_key
from bencox.settings.base import Settings
from bencox.settings.cohorts import ALL, EXPRESSION
from bencox.settings.wording import capitalised, level_in_words, name_in_words

TIMES = " \N{MULTIPLICATION SIGN} "
_DEATH = re.compile(
    r"(?:all-cause |overall )?(?:death|mortality)(?: (?:from|of) (?:any|all) causes?)?"
)
_PERIOD = re.compile(r"(.+), (years \S+ to \S+|after year \S+)")


def _own(labels: Mapping[str, str], name: str, default: str = "") -> str:
    """Two things with one label are told apart by their names."""
    label = labels.get(name) or default or name_in_words(name)
    others = [own or name_in_words(key) for key, own in labels.items() if key != name]
    return f"{label} ({name})" if label.casefold() in map(str.casefold, others) else label


def _quartile(text: str) -> str:
    plain = f"{float(text):,.10g}" if "e+" in text else text
    return re.sub("^-", "\N{MINUS SIGN}", plain)


class Labels(Settings):
    """Each mapping goes from a name to its label, which is empty if the config gives none.

    Every method gives a heading, as in "Tumour size". With `start=False` it gives the label as it
    was typed, for the middle of a sentence.
    """

    models: dict[str, str] = {}
    covariates: dict[str, str] = {}
    levels: dict[str, dict[str, str]] = {}  # by covariate, and then by the level's `label_key`
    causes: dict[str, str] = {}
    blocks: dict[str, str] = {}
    cohorts: dict[str, str] = {}
    columns: dict[str, str] = {}  # the covariate that reads each, by the column's `name_key`
    events: dict[str, str] = {}  # by external cohort
    # What was studied: the population, the eligibility criteria and the time origin; and in an
    # exported model, its validation.
    about: dict[str, str] = {}

    def model(self, name: str, start: bool = True) -> str:
        return _cased(_own(self.models, name), start)

    def the_model(self, name: str, start: bool = False) -> str:
        """For a sentence, whatever the label's grammar: the “Genes alone” model."""
        label = self.model(name)
        if re.search(r"\bmodel\b", label, re.IGNORECASE):
            return f"“{label}”"
        return _cased(f"the “{label}” model", start)

    def covariate(self, name: str, start: bool = True) -> str:
        """Also of an interaction, by its name."""
        if TIMES in name and name not in self.covariates:
            first, second = name.split(TIMES, 1)
            return self.covariate(first, start) + TIMES + self.covariate(second, False)
        return _cased(_own(self.covariates, name), start)

    def level(self, covariate: str, level: object, start: bool = True) -> str:
        own = self.levels.get(covariate, {}).get(label_key(level))
        return _cased(own or level_in_words(str(level)), start)

    def cause(self, name: str, start: bool = True) -> str:
        defaults = {ALL: "any event", "other": "other causes"}
        return _cased(_own(self.causes, name, defaults.get(name, "")), start)

    @property
    def survival(self) -> str:
        """What a Kaplan-Meier curve of the event shows."""
        event = self.causes.get(ALL, "")
        if _DEATH.fullmatch(event.lower()):
            return "Overall survival"
        if "survival" in event.lower():
            return capitalised(event)
        if re.search("death|mortality", event, re.IGNORECASE) and " or " not in event:
            return f"Survival ({event})"
        return f"Freedom from {event or 'the event'}"

    def block(self, name: str, start: bool = True) -> str:
        """Also of a block's deviations, as in "expression by period" or "by study"."""
        if found := re.fullmatch(r"(.+)( by (?:period|study))", name):
            return self.block(found[1], start) + found[2]
        default = "gene expression" if name == EXPRESSION else ""
        return _cased(_own(self.blocks, name, default), start)

    def cohort(self, name: str, start: bool = True) -> str:
        return _cased(_own(self.cohorts, name), start)

    def study(self, name: str) -> str:
        """Without a label, as it is named, since that is mostly an accession or an author."""
        return self.cohorts.get(name) or name

    def covariate_of(self, column: str) -> str:
        return self.columns.get(name_key(column), "")

    def column(self, name: str, start: bool = True) -> str:
        """Of a clinical column, which takes the label of a covariate that reads it."""
        return _cased(self.covariates.get(self.covariate_of(name)) or name_in_words(name), start)

    def feature(self, term: str) -> str:
        """As in "TP53" and "TP53 (mutations)". A gene's name is never reworded."""
        block, _, name = term.partition(":")
        return f"{name} ({self.block(block, False)})" if name and block in self.blocks else term

    def term(self, term: str, kind: str = "", start: bool = True) -> str:
        """Of coefficients.tsv. Its `kind` tells a gene from a covariate of the same name."""
        if kind == "gene":
            return self.feature(term)
        if term not in self.covariates and (found := _PERIOD.fullmatch(term)):
            return f"{self.term(found[1])}, {found[2]}"
        return self._interaction(term) or self._clinical(term, start) or self.feature(term)

    def with_unit(self, name: str, unit: str | None) -> str:
        """A covariate's label, which may hold its unit already."""
        label = self.covariate(name)
        return f"{label} ({unit})" if unit and f"({unit})" not in label else label

    def stratum(self, name: str) -> str:
        """Of a name such as "stage = III, er = negative"."""
        pairs = re.findall(r"([\w-]+) = (.*?)(?:, (?=[\w-]+ = )|$)", name)
        parts = [
            f"{self.covariate(key, not index)}: {self.level(key, level, False)}"
            for index, (key, level) in enumerate(pairs)
        ]
        return ", ".join(parts) or name

    def in_message(self, text: str, terms: Iterable[str] = ()) -> str:
        """For a page: a message with labels in place of "Model NAME" and of these `terms`."""

        def labelled(found: re.Match[str]) -> str:
            known = found[2] in self.models
            return self.the_model(found[2], start=found[1] == "Model") if known else found[0]

        if names := "|".join(map(re.escape, sorted(set(terms), key=len, reverse=True))):
            pattern = rf"(?<![\w./`-])(?:{names})(?![\w`-])"
            text = re.sub(pattern, lambda found: self.term(found[0]), text)
        return re.sub(r"(?<![Tt]he )(?<!” )\b([Mm]odel) ([\w-]+)", labelled, text)

    def with_names(self, text: str) -> str:
        """For the terminal: a page's sentence, with each model's name after its label."""
        for name in self.models:
            words = self.the_model(name).removeprefix("the ")
            text = text.replace(words, f"{words} ({name})", 1)
        return text

    def with_variables(self, covariates: Iterable[str], blocks: Iterable[str]) -> "Labels":
        """With these names too, so that their terms are not taken for genes."""
        return self.only(
            Labels,
            covariates=dict.fromkeys(covariates, "") | self.covariates,
            blocks=dict.fromkeys(blocks, "") | self.blocks,
        )

    def of_model(self, model: str, covariates: Collection[str]) -> "Labels":
        """Those that go into that model's file."""
        return Labels(
            models={model: self.models.get(model, "")},
            covariates={name: own for name, own in self.covariates.items() if name in covariates},
            levels={name: own for name, own in self.levels.items() if name in covariates},
            causes=self.causes,
            blocks=self.blocks,
            about=self.about,
        )

    def over(self, others: "Labels") -> "Labels":
        """These labels, and the others where these give none."""
        ours, theirs = self.model_dump(), others.model_dump()
        for kind, labels in ours.items():
            for name, label in theirs[kind].items():
                labels[name] = labels.get(name) or label
        return Labels(**ours)

    @property
    def any_given(self) -> bool:
        return any(label for labels in self.model_dump().values() for label in labels.values())

    def _interaction(self, term: str) -> str | None:
        for cut in re.finditer(TIMES, term):  # a level may hold that sign too
            halves = []
            for half, start in ((term[: cut.start()], True), (term[cut.end() :], False)):
                bare = half[1:-1] if half[:1] + half[-1:] == "()" else half
                label = self._clinical(bare, start) if bare != half or ": " not in half else None
                halves.append(f"({label})" if label and re.search("[:,] ", label) else label)
            if halves[0] and halves[1]:
                return halves[0] + TIMES + halves[1]
        return None

    def _clinical(self, term: str, start: bool) -> str | None:
        if term in self.covariates:
            return self.covariate(term, start)
        if found := re.fullmatch(r"log\(([\w-]+)( \+ 1)?\)", term):
            return f"{self.covariate(found[1], start)}{found[2] or ''}, log scale"
        if found := re.fullmatch(r"([\w-]+): spline (\d+)", term):
            return f"{self.covariate(found[1], start)}: spline term {found[2]}"
        if found := re.fullmatch(r"([\w-]+): (.+?) vs (.+)", term, re.DOTALL):
            name, *levels = found.groups()
            first, second = (self._compared(name, level) for level in levels)
            return f"{self.covariate(name, start)}: {first} vs {second}"
        return None

    def _compared(self, covariate: str, value: str) -> str:
        """A level, or a quartile of a spline."""
        label = self.level(covariate, value, False)
        unlabelled = label_key(value) not in self.levels.get(covariate, {})
        is_number = re.fullmatch(r"-?\d+(\.\d+)?(e[+-]\d+)?", label)
        return _quartile(label) if unlabelled and is_number else label


def _cased(label: str, start: bool) -> str:
    return capitalised(label) if start else label
