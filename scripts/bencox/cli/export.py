"""`bencox export`. The library is imported only when it runs, so that --help stays quick."""

import argparse
import sys
from pathlib import Path

from bencox.cli.outputs import check_outputs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a .bencox file")
    parser.add_argument(
        "--to", required=True, choices=["bencox"], help="bencox: the current, shareable format"
    )
    parser.add_argument("--output", help="the file to write (default: MODEL.format2.bencox)")


def run(options: argparse.Namespace) -> None:
    from bencox.model.file import FORMAT, load_model, save_model

    output = options.output or str(Path(options.model).with_suffix(f".format{FORMAT}.bencox"))
    check_outputs([options.model], [output])
    save_model(load_model(options.model), output)
    print(f"Wrote {output}, in format {FORMAT}", file=sys.stderr)
