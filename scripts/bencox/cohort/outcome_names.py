"""What the names of an outcome's columns say against the way in which it is declared."""

import re
from collections.abc import Iterator

import numpy as np

from bencox.arrays import Array
from bencox.cohort.times import OF_DEATH
from bencox.errors import listing
from bencox.inputs.columns import Columns
from bencox.labels import is_missing, label_key, name_key
from bencox.settings.cohorts import OutcomeSettings

_NO_EVENT = r"cnsr|cens|alive|living|free"
_EVENT = r"dead|death|died|deceased|event|relaps|recurr|progress|metasta"
_IN_A_LEGEND = re.compile(
    rf"(?<![\d.])(?P<code>\d)(?![\d])|(?P<negated>(no|not|non|un)[- _]?)?"
    rf"((?P<free>\w*[- _]free)|(?P<event>{_EVENT})|{_NO_EVENT}|\b(?P<answer>yes|no)\b)"
)
_AS_CODE = {"yes": "1", "y": "1", "no": "0", "n": "0"}
_ENDPOINTS = {
    "OS": r"os|overall.?survival|vital.?status",
    "DSS": r"dss|bcss|css|(disease|cancer).?specific",
    "PFS": r"pf[si]|ttp|progression.?free",
    "DFS": r"df[si]|rf[si]|(disease|relapse|recurrence).?free",
    "EFS": r"efs|event.?free",
    "DMFS": r"dmfs|mfs|metastasis.?free",
}
SWAP = "Check the data's documentation, and if so swap `event` and `censored`."


def _legend(heading: str) -> dict[str, bool]:
    """Whether each code is the event, as `status (0=alive, 1=dead)` or `dead=1` says."""
    found = list(_IN_A_LEGEND.finditer(heading))
    pairs = list(zip(found, found[1:], strict=False))
    if found and found[-1]["code"]:
        pairs = [(code, word) for word, code in pairs]
    return {
        code["code"]: bool(word["event"]) != bool(word["negated"])
        for code, word in pairs
        if code["code"] and not (word["code"] or word["answer"])
    }


def _name_suggests_inversion(heading: str, events: set[str], censored: set[str]) -> bool:
    if re.search(r"(?<!un)(cnsr|cens|alive|living)", heading):
        return "1" in events
    names_the_event = bool(re.search(_EVENT, heading)) and "free" not in heading
    return names_the_event and (events, censored) == ({"0"}, {"1"})


def _about_inversion(declared: OutcomeSettings) -> Iterator[str]:
    heading, shown = name_key(declared.status), declared.event[0]
    events, censored = (
        {_AS_CODE.get(key, key) for key in map(label_key, labels)}
        for labels in (declared.event, declared.censored)
    )
    if events & {"alive", "living", "censored"}:
        yield f"The event is being {shown}, so this analysis does not model death."
    elif legend := _legend(heading):
        as_events = [legend[code] for code in events if code in legend]
        if not all(as_events) or not as_events and any(map(legend.get, censored)):
            yield f"By its heading, '{declared.status}' has the event the other way round. {SWAP}"
    elif _name_suggests_inversion(heading, events, censored):
        yield (
            f"In a column named '{declared.status}', {shown} often means that the patient is"
            f" censored, and here it counts as the event. {SWAP}"
        )


def _about_deaths(clinical: Columns, event: Array, declared: OutcomeSettings) -> Iterator[str]:
    for index, name in enumerate(clinical.header):
        if not OF_DEATH.search(name_key(name)):
            continue
        died = np.array([not is_missing(row[index]) for row in clinical.rows])
        if died.any() and not died.all() and (died != event).mean() > 0.9:
            yield (
                f"'{name}' has values for the patients who count as censored, and not for those"
                f" who count as events, so '{declared.status}' may be inverted. {SWAP}"
            )


def _endpoint(heading: str) -> str | None:
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).casefold()
    after = r"(?=$|[^a-z]|time|days|months|years|status|event|cens|surv)"
    named = [
        own for own, form in _ENDPOINTS.items() if re.search(rf"(?<![a-z])({form}){after}", text)
    ]
    return named[0] if len(named) == 1 else None


def _about_endpoints(header: list[str], declared: OutcomeSettings) -> Iterator[str]:
    if not isinstance(time := declared.time, str):
        return
    ours = _endpoint(time), _endpoint(declared.status)
    # Overall and disease-specific survival end at the same time.
    if all(ours) and len(set(ours)) > 1 and set(ours) != {"OS", "DSS"}:
        used = name_key(time), name_key(declared.status)
        others = [own for own in header if _endpoint(own) in ours and name_key(own) not in used]
        yield (
            f"The time, '{time}', and the status, '{declared.status}', seem to be of different"
            f" endpoints, {ours[0]} and {ours[1]}. Take both from one"
            + (f": the table also has {listing(others)}." if others else ".")
        )


def about_outcome(clinical: Columns, event: Array, declared: OutcomeSettings) -> list[str]:
    """`event` is as it was recorded."""
    inverted = [*_about_inversion(declared), *_about_deaths(clinical, event, declared)]
    return [*inverted[:1], *_about_endpoints(clinical.header, declared)]
