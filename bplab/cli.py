"""The ``bplab`` command. Each subcommand imports what it needs, so that the others start fast."""

import argparse
import io
import sys
from collections.abc import Sequence
from pathlib import Path

from bplab.classroom import Refusal

_LAB = Path("my-lab")


def _start(arguments: argparse.Namespace) -> None:
    from bplab.start import start

    start(arguments.directory, not arguments.no_launch)


def _release(arguments: argparse.Namespace) -> None:
    from bplab.classroom.course import Course
    from bplab.classroom.release import release

    release(Course.open(Path.cwd(), arguments.assignment))


def _own_folder(arguments: argparse.Namespace) -> Path:
    folder = arguments.directory or (Path.cwd() if any(Path.cwd().glob("task*.ipynb")) else _LAB)
    if (folder / "nbgrader_config.py").exists() and (folder / "source").is_dir():
        raise Refusal(f"{folder} is the course's own folder. Give the folder of your work.")
    return folder


def _hand_in(arguments: argparse.Namespace) -> None:
    from bplab.classroom.hand_in import hand_in
    from bplab.files import COURSE_FILES

    hand_in(_own_folder(arguments), COURSE_FILES / "release" / "bp_lab")


def _score(arguments: argparse.Namespace) -> None:
    from bplab.self_study import open_checkout, score

    score(open_checkout(), _own_folder(arguments))


def _site(arguments: argparse.Namespace) -> None:
    from bplab.self_study import open_checkout
    from bplab.site.build import build

    build(open_checkout(), arguments.out, arguments.solutions)


def _grade(arguments: argparse.Namespace) -> None:
    from bplab.classroom.course import Course
    from bplab.classroom.grading import grade
    from bplab.classroom.rosters import Canvas, Moodle

    course = Course.open(Path.cwd(), arguments.assignment)
    course.settings.unconfined |= arguments.unconfined
    for roster in filter(None, (arguments.canvas, arguments.moodle)):
        if roster.resolve() == arguments.csv.resolve():
            raise Refusal(f"--csv would write over {roster}. Give it another name.")
    grade(
        course,
        arguments.submissions,
        arguments.csv,
        Canvas.read(arguments.canvas, arguments.column) if arguments.canvas else None,
        Moodle(arguments.moodle) if arguments.moodle else None,
        arguments.workers,
        arguments.scheduler,
    )


def _demo(arguments: argparse.Namespace) -> None:
    import webbrowser

    from bplab.classroom.course import Course
    from bplab.classroom.demo import demo

    report = demo(Course.open(Path.cwd(), arguments.assignment), arguments.directory)
    if not arguments.no_launch:
        webbrowser.open(report.resolve().as_uri())


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("needs a whole number, 1 or more")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="bplab", description="Do, release and grade the lab.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    start = commands.add_parser("start", help="copy the notebooks to a folder and open JupyterLab")
    start.add_argument("directory", metavar="DIR", nargs="?", type=Path, default=_LAB)
    start.add_argument("--no-launch", action="store_true", help="do not open JupyterLab")
    start.set_defaults(run=_start)

    hand_in = commands.add_parser("hand-in", help="check your notebooks, and zip them for upload")
    hand_in.add_argument("directory", metavar="DIR", nargs="?", type=Path, help="default: my-lab")
    hand_in.set_defaults(run=_hand_in)

    score = commands.add_parser("score", help="grade your own notebooks, and say what to do next")
    score.add_argument("directory", metavar="DIR", nargs="?", type=Path, help="default: my-lab")
    score.set_defaults(run=_score)

    site = commands.add_parser("site", help="build the course site, which works offline")
    site.add_argument("out", metavar="OUT", type=Path, help="a new folder, or an earlier site")
    site.add_argument("--solutions", action="store_true", help="the self-study edition")
    site.set_defaults(run=_site)

    release = commands.add_parser("release", help="rebuild release/ from source/")
    release.set_defaults(run=_release)

    grade = commands.add_parser("grade", help="grade a class; write marks, feedback and a report")
    add = grade.add_argument
    add("submissions", metavar="SUBMISSIONS", type=Path, help="an LMS zip, or a folder of students")
    add("--csv", metavar="FILE", type=Path, default=Path("marks.csv"), help="default: marks.csv")
    add("--canvas", metavar="FILE", type=Path, help="Canvas's gradebook export, to fill in")
    add("--column", metavar="TITLE", help="the lab's column in that export, if it has several")
    add("--moodle", metavar="FILE", type=Path, help="Moodle's grading worksheet, to fill in")
    add("--workers", metavar="N", type=_count, help="notebooks at once; default: one for each core")
    add("--scheduler", metavar="ADDRESS", help="run the notebooks on this Dask cluster")
    add("--unconfined", action="store_true", help="run students' code with your own rights")
    grade.set_defaults(run=_grade)

    demo = commands.add_parser("demo", help="grade a synthetic class, and show the report")
    demo.add_argument("directory", metavar="DIR", nargs="?", type=Path, default=Path("demo"))
    demo.add_argument("--no-launch", action="store_true", help="do not open the report")
    demo.set_defaults(run=_demo)

    for command in (release, grade, demo):
        command.add_argument("--assignment", help="which folder of source/, if it has several")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a subcommand, and return the exit status."""
    arguments = _parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # Not every Windows encoding has χ or Å.
        sys.stdout.reconfigure(errors="replace")
    try:
        arguments.run(arguments)
    except (Refusal, OSError) as error:
        print(f"bplab: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("\nbplab: stopped.", file=sys.stderr)
        return 130
    return 0
