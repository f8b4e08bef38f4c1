"""The `bencox` command."""

from bencox.cli.commands import main

__all__ = ["main"]
