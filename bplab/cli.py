"""The ``bplab`` command. Each subcommand imports what it needs, so that the others start fast."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from bplab.classroom import Refusal


def _start(arguments: argparse.Namespace) -> None:
    from bplab.start import start

    start(arguments.directory, not arguments.no_launch)


def _release(arguments: argparse.Namespace) -> None:
    from bplab.classroom.course import Course
    from bplab.classroom.release import release

    release(Course.open(Path.cwd(), arguments.assignment))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="bplab", description="Do, release and grade the lab.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    start = commands.add_parser("start", help="copy the notebooks to a folder and open JupyterLab")
    start.add_argument("directory", metavar="DIR", nargs="?", type=Path, default=Path("my-lab"))
    start.add_argument("--no-launch", action="store_true", help="do not open JupyterLab")
    start.set_defaults(run=_start)

    release = commands.add_parser("release", help="rebuild release/ from source/")
    release.add_argument("--assignment", help="which folder of source/, if it has several")
    release.set_defaults(run=_release)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a subcommand, and return the exit status."""
    arguments = _parser().parse_args(argv)
    try:
        arguments.run(arguments)
    except (Refusal, OSError) as error:
        print(f"bplab: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("\nbplab: stopped.", file=sys.stderr)
        return 130
    return 0
