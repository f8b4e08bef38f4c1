"""The JSON file that the compiled model reads."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any


def write_data_file(data: Mapping[str, Any], matrix: Path, path: Path) -> None:
    """Write the data, pointing at the matrix where it now lies."""
    location = list(os.fsencode(matrix.resolve()))
    path.write_text(json.dumps({**data, "path_length": len(location), "design_path": location}))
