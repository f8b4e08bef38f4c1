"""A user's config file, checked for what YAML itself lets pass or reports without a place."""

import re
from collections.abc import Iterable
from pathlib import Path

import yaml

from bencox.errors import BencoxError, ConfigError
from bencox.files import PathLike


def _check_keys(node: yaml.Node | None, path: PathLike, seen: set[int]) -> None:
    if not isinstance(node, yaml.CollectionNode) or id(node) in seen:  # an alias repeats a node
        return
    seen.add(id(node))
    lines: dict[str, int] = {}
    for item in node.value:
        key, value = item if isinstance(node, yaml.MappingNode) else (None, item)
        if isinstance(key, yaml.ScalarNode) and key.value != "<<":
            if key.value in lines:
                raise BencoxError(
                    f"{path}, line {key.start_mark.line + 1}: the key '{key.value}' is on line"
                    f" {lines[key.value]} too, and one would hide the other. Merge them into one."
                )
            lines[key.value] = key.start_mark.line + 1
        _check_keys(value, path, seen)


def _entries(node: yaml.Node | None) -> dict[str, yaml.Node]:
    pairs = node.value if isinstance(node, yaml.MappingNode) else []
    return {str(key.value): value for key, value in pairs}


def _check_criteria(document: yaml.Node, path: PathLike) -> None:
    """Of `include`. An empty one would be dropped, and YAML reads 010 as 8."""
    for cohort in _entries(_entries(document).get("cohorts")).values():
        for column, node in _entries(_entries(cohort).get("include")).items():
            place = f"{path}, line {node.start_mark.line + 1}: under `include`, '{column}'"
            if node.tag.endswith(":null"):
                raise BencoxError(f"{place} has no values. List them, in quotes, or remove it.")
            values = node.value if isinstance(node, yaml.SequenceNode) else _entries(node).values()
            for value in (node, *values):
                if value.tag.endswith(":int") and re.fullmatch(r"0+[1-7]\d+", value.value):
                    raise BencoxError(
                        f"{place} has {value.value}, which YAML reads as an octal number. Put it"
                        " in quotes."
                    )


def check_config_file(path: PathLike) -> None:
    try:
        text = Path(path).read_text(encoding="utf-8")
        document = yaml.compose(text, yaml.SafeLoader)
    except OSError as error:
        raise BencoxError(f"cannot read the config {path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise BencoxError(
            f"{path}, line {line}: this is not UTF-8 text. Save it as UTF-8."
        ) from None
    except yaml.YAMLError as error:
        if Path(path).suffix == ".json":  # which may hold tabs; Snakemake reads it as JSON
            return
        mark = getattr(error, "problem_mark", None)
        place = f", line {mark.line + 1}" if mark else ""
        raise BencoxError(
            f"{path}{place}: this is not valid YAML ({getattr(error, 'problem', error)}). Indent"
            " with spaces, and put quotes around text that holds a colon, a brace or a hash."
        ) from None
    if not isinstance(document, yaml.MappingNode):
        raise BencoxError(f"{path} holds no settings. `bencox init` writes a config to start from.")
    _check_keys(document, path, set())
    _check_criteria(document, path)


def _deepest_line(path: PathLike, keys: list[str]) -> tuple[int, int]:
    """How many of the nested keys the file has, and the line of the last of those."""
    node, line = yaml.compose(Path(path).read_text(encoding="utf-8"), yaml.SafeLoader), 0
    for depth, key in enumerate(keys):
        inner = {}
        if isinstance(node, yaml.MappingNode):
            inner = {str(name.value): (name, value) for name, value in node.value}
        elif isinstance(node, yaml.SequenceNode):
            inner = {str(index): (item, item) for index, item in enumerate(node.value)}
        if key not in inner:
            return depth, line
        start, node = inner[key]
        line = start.start_mark.line + 1
    return len(keys), line


def with_line(error: BencoxError, files: Iterable[PathLike]) -> str:
    """The error's message, led by the file and line if it is about a user's config."""
    if not isinstance(error, ConfigError):
        return str(error)
    # Snakemake lets later files win, and so does max with this order.
    found = [
        (*_deepest_line(file, error.path), file)
        for file in reversed(list(files))
        if Path(file).suffix != ".json"
    ]
    depth, line, file = max(found, key=lambda place: place[0], default=(0, 0, ""))
    if depth < min(2, len(error.path)) or not depth:  # then it came from --config, or is shipped
        return str(error)
    return f"{file}, line {line}{str(error).removeprefix('config')}"


def existing(path: str, place: str, may_be_folder: bool = False) -> str:
    """A path that the config gives at `place`."""
    found = Path(path).expanduser()
    if not found.exists():
        raise ConfigError(place, f"there is no {found}. Relative paths start at {Path.cwd()}.")
    if found.is_dir() and not may_be_folder:
        raise ConfigError(place, f"{found} is a folder. Name the file in it.")
    return str(found)
