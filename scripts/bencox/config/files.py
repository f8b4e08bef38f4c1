"""A user's config file, checked for what YAML itself lets pass or reports without a place."""

from pathlib import Path

import yaml

from bencox.errors import BencoxError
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
