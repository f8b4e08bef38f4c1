"""Where the workflow's own files are, in a checkout or in an installed package."""

from pathlib import Path

LIBRARY = Path(__file__).resolve().parent
ROOT = LIBRARY / "_project" if (LIBRARY / "_project").is_dir() else LIBRARY.parent.parent
STAN = ROOT / "stan"
CONFIG = ROOT / "config"
WORKFLOW = ROOT / "workflow"
