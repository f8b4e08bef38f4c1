"""What GEO writes around a table: remarks, and in a series matrix the samples' attributes."""

import re
from collections.abc import Iterator, Sequence

from bencox.inputs.table import Table, table_of_columns
from bencox.labels import name_key

REMARK = re.compile(
    r'"?[!^](series|sample|platform|annotation|database)(_|\s|$)|#[^\t,;=]+ = [^\t]*$',
    re.IGNORECASE,
)
_OUTSIDE_BRACKETS = r"(?![^(]*\))"
_ATTRIBUTE = "!sample_"


def is_about_samples(line: str) -> bool:
    return line[:10].lstrip('"').lower().startswith(_ATTRIBUTE)


def _characteristics(cell: str) -> Iterator[tuple[str, str]]:
    """A cell may pack several, as in `age: 69; status: dead`. A key may hold a legend."""
    mark = (":" if re.search(":" + _OUTSIDE_BRACKETS, cell) else "=") + _OUTSIDE_BRACKETS
    next_key = rf"(?=\s*[^\W\d](?:[^;,:(]|\([^()]*\))*?{mark})"
    between = ";" if re.search(f";{_OUTSIDE_BRACKETS}{next_key}", cell) else ","
    for part in re.split(between + _OUTSIDE_BRACKETS + next_key, cell):
        *key, value = re.split(mark, part, maxsplit=1)
        yield "".join(key).strip(), value.strip().removesuffix(";")


def sample_attributes(origin: str, rows: Sequence[Sequence[str]]) -> Table:
    """A row for each sample. A characteristic goes by its own key, since GEO shifts a sample's
    later ones up a line where it lacks one."""
    samples = max(map(len, rows)) - 1
    found: dict[str, dict[str, list[str]]] = {}  # by key and channel
    spelling: dict[str, str] = {}
    for label, *cells in rows:
        attribute = label[len(_ATTRIBUTE) :]
        for sample, cell in enumerate(map(str.strip, cells)):
            keyed = attribute.startswith("characteristics")
            for key, value in _characteristics(cell) if keyed else [("", cell)]:
                name = spelling.setdefault(name_key(key or attribute), key or attribute)
                own = found.setdefault(name, {}).setdefault(attribute[-4:], [""] * samples)
                if value != own[sample]:  # `tissue: breast` may be followed by `tissue: tumor`
                    own[sample] = "; ".join(filter(None, [own[sample], value]))
    columns = []
    for name, channels in found.items():
        # Of two colours, one is a reference that all arrays share. Usually it is the second.
        first, *others = sorted(channels, key=lambda own: (len(set(channels[own])) == 1, own))
        columns += [[name, *channels[first]], *([name + own, *channels[own]] for own in others)]
    return table_of_columns(origin, columns)
