"""The `minitf` command."""

from __future__ import annotations

import argparse
from collections.abc import Sequence

import minitf as tf
from minitf.cli import demo, info


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="minitf", description="Small, readable deep learning.")
    parser.add_argument("--version", action="version", version=f"minitf {tf.__version__}")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for command in (demo, info):
        name = command.__name__.rpartition(".")[2]
        subparser = commands.add_parser(name, help=command.__doc__, description=command.__doc__)
        subparser.set_defaults(run=command.run)
        command.add_arguments(subparser)
    options = parser.parse_args(arguments)
    try:
        options.run(options)
    except KeyboardInterrupt:
        return 130  # what a shell reports for Ctrl-C
    except OSError as error:
        parser.exit(1, f"minitf: {error}\n")
    return 0
