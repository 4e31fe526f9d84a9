"""Parsing the command line, and turning errors into exit statuses."""

import argparse
import io
import os
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module

from subtype_shift import __version__
from subtype_shift.cli import commands
from subtype_shift.errors import SubtypeShiftError


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="subtype-shift",
        description="Calibration under unseen subtype shift (arXiv:2608.00928).",
    )
    parser.add_argument("--version", action="version", version=__version__)
    verbs = parser.add_subparsers(required=True, metavar="COMMAND")

    for found in pkgutil.iter_modules(commands.__path__):
        module = import_module(f"{commands.__name__}.{found.name}")
        name = found.name.removesuffix("_")  # `import` cannot name a module
        command = verbs.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_options(command)
        command.set_defaults(action=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a class name may be beyond its encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = _parser().parse_args(argv)
    try:
        status = arguments.action(arguments) or 0
        sys.stdout.flush()  # so that a closed pipe shows here, and not as Python exits
        return status
    except BrokenPipeError:  # a reader such as `head` has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (SubtypeShiftError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Interrupted. Run the same command to resume.", file=sys.stderr)
        return 130
