"""Put the workflow inside the wheel, so that an installed bencox needs no checkout."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class IncludeWorkflow(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        root = Path(self.root)
        for path in [
            *(root / name for name in ("workflow", "config", "stan", "envs")),
            root / "scripts" / "step.py",
            *root.glob("scripts/studies/*.py"),
        ]:
            build_data["force_include"][str(path)] = f"bencox/_project/{path.relative_to(root)}"
