"""Which labels name the same sample."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations, islice
from os.path import commonprefix, isdir

from bencox.errors import BencoxError, listing
from bencox.inputs.barcodes import barcode, without_file_ending
from bencox.inputs.tissue import Donor, Tissue, tissue_of_id


class IdIndex:
    """Finds a sample among some ids: by its own, or else among its patient's barcodes."""

    def __init__(self, ids: Sequence[str]) -> None:
        self.ids = ids
        own = {name: row for row, name in enumerate(ids)}
        # R puts an X before a heading that starts with a digit. But it also calls columns that
        # have no names X1, X2 and so on, and those need not be patients 1 and 2.
        numbered = {"1", "2", "3"} <= own.keys()
        by_r = [] if numbered else [name for name in ids if name[:1].isdigit()]
        self._rows = {"X" + re.sub(r"[^\w.]", ".", name): own[name] for name in by_r}
        self._rows |= {without_file_ending(name): row for name, row in own.items()} | own
        self._of_patient = defaultdict(list)
        for row, name in enumerate(ids):
            if code := barcode(name):
                self._of_patient[code.patient].append((row, code.sample))

    def row_of(self, sample: str) -> int | None:
        for name in (sample, without_file_ending(sample)):
            if name in self._rows:
                return self._rows[name]
        if not (code := barcode(sample)) or code.patient not in self._of_patient:
            return None

        def distance(candidate: tuple[int, str]) -> tuple[int, Tissue, str]:
            shared = len(commonprefix([candidate[1], code.sample]))
            return -shared if shared >= 2 else 0, tissue_of_id(self.ids[candidate[0]]), candidate[1]

        return min(self._of_patient[code.patient], key=distance)[0]

    def row_of_either(self, sample: str, donor: Donor | None) -> int | None:
        """Or else that of its patient, where a sample sheet names one."""
        row = self.row_of(sample)
        return self.row_of(donor.patient) if row is None and donor else row

    def __contains__(self, sample: str) -> bool:
        return self.row_of(sample) is not None


def ids_in_labels(labels: Sequence[str], pattern: str) -> dict[int, str]:
    """Of the labels that fit a pattern such as *_FPKM, what its first * stands for. A file's path
    fits by its end."""
    before, after, *rest = map(re.escape, pattern.split("*"))
    form = re.compile(f"(?:.*/)?{before}([^/]+?){'[^/]*'.join([after, *rest])}", re.IGNORECASE)
    return {i: found[1] for i, label in enumerate(labels) if (found := form.fullmatch(label))}


def check_one_measurement(labels: Iterable[str], origin: str) -> None:
    """A barcode matches whatever follows it, so counts and FPKM would pass for two samples."""
    barcodes = map(without_file_ending, filter(barcode, labels))
    found = (re.search(r"[-._ ](?!svs$)[A-Za-z][A-Za-z._ ]{2,}$", label) for label in barcodes)
    endings = [own for own, n in Counter(own[0] for own in found if own).items() if n >= 10]
    if len(endings) > 1:
        patterns = (f"*{own}{'*' * isdir(origin)}" for own in endings)
        raise BencoxError(
            f"{origin} has several measurements of each sample. Set `expression_samples` to the"
            f" one to read: {listing(patterns)}."
        )


def pattern_advice(labels: Iterable[str], known: IdIndex) -> str:
    """If the labels hold the ids among other text, how to say so."""
    seen = Counter[str]()
    for label in islice(labels, 300):
        words = list(re.finditer(r"[^\W_]+", label))[-12:]
        spans = (
            (a.start(), b.end())
            for a, b in [*zip(words, words, strict=True), *combinations(words, 2)]
        )
        if held := [span for span in spans if label[slice(*span)] in known]:
            start, end = max(held, key=lambda span: span[1] - span[0])
            before = re.sub(r".*/", "", label[:start])
            seen[f"{before}*{label[end:]}"] += 1
    if not (patterns := [pattern for pattern, count in seen.most_common() if count > 2]):
        return ""
    if len(patterns) == 1:
        return f'The ids stand among other text: set `expression_samples: "{patterns[0]}"`'
    return (
        "The ids stand among other text, in several ways. Set `expression_samples` to the one that"
        f" is the tumour's measurement: {listing(patterns)}"
    )
