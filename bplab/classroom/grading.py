"""Grading a class: from what was handed in to the marks, the feedback and the report."""

from collections import Counter
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from pathlib import Path

from tqdm import tqdm

from bplab.classroom import Refusal, gradebook, intake
from bplab.classroom.course import Course
from bplab.classroom.execution import sandbox
from bplab.classroom.execution.jobs import Run, execute
from bplab.classroom.execution.workers import workers
from bplab.classroom.exports import write_marks
from bplab.classroom.feedback import write_feedback
from bplab.classroom.grader import Grader, Task
from bplab.classroom.register import open_gradebook
from bplab.classroom.report import needing_a_person, write_report
from bplab.classroom.rosters import Canvas, Moodle, Roster
from bplab.classroom.standing import Standing, standing


def grade(
    course: Course,
    source: Path,
    csv: Path,
    canvas: Canvas | None = None,
    moodle: Moodle | None = None,
    worker_count: int | None = None,
    scheduler: str | None = None,
) -> Path:
    """Grade what has changed in `source`, and write everything. Return the report's path."""
    if csv.is_dir():
        raise Refusal(f"{csv} is a folder. Give --csv the name of a file.")
    if course.settings.unconfined:
        print("Students' code runs unconfined, with your rights.")
    elif scheduler is None:
        sandbox.require()
    students, strays = intake.take_in(course, source)
    grader = Grader(course, private=[source])
    with workers(worker_count, scheduler) as (executor, count):
        grader.run_references(
            lambda jobs: _progress("Solutions", len(jobs), executor.map(execute, jobs))
        )
        standings = _Class(grader, executor, moodle).grade(students, at_once=2 * count)

    def beside(ending: str) -> Path:
        return csv.with_name(f"{csv.stem}-{ending}")

    write_marks(csv, standings)
    write_report(beside("report.html"), course, standings, strays)
    print(f"Marks:    {csv}\nReport:   {beside('report.html')}")
    print(f"Feedback: {course.folder('feedback').parent}")
    if canvas is None and any(each.sender.system == "canvas" for each in standings):
        canvas = Canvas.from_download(standings, course.assignment)
    rosters: list[Roster] = [roster for roster in (canvas, moodle) if roster]
    for roster in rosters:
        path = beside(f"{roster.system}.csv")
        print(f"{roster.system.title()}:   {path} ({'; '.join(roster.write(path, standings))})")
    for stray in strays:
        print(f"Not graded, because it is in no student's folder: {stray!r}")
    to_mark = sum(len(sheet.to_mark) for each in standings for sheet in each.sheets)
    print(f"Students who need a person: {len(needing_a_person(standings))}. ", end="")
    print(f"Written answers left to mark in Formgrader: {to_mark}.")
    return beside("report.html")


def _progress(label: str, total: int, items: object = None) -> tqdm:
    return tqdm(items, label, total, unit="notebook", disable=not total, mininterval=1, smoothing=0)


class _Class:
    """Keeps the workers busy, with only a few notebooks in memory at a time."""

    def __init__(self, grader: Grader, executor: Executor, moodle: Moodle | None) -> None:
        self.grader, self.course = grader, grader.course
        self.executor, self.moodle = executor, moodle
        self.running: dict[Future[Run], Task] = {}
        self.unfinished: Counter[str] = Counter()
        self.arrived: dict[str, intake.Submission] = {}
        self.standings: dict[str, Standing] = {}

    def grade(self, students: list[str], at_once: int) -> list[Standing]:
        total, unchanged = len(students) * len(self.course.lessons), 0
        with open_gradebook(self.course) as self.book, _progress("Students", total) as self.bar:
            for submission in intake.submissions(self.course, students):
                self.arrived[submission.sender.student] = submission
                self.unfinished[submission.sender.student] = len(self.course.lessons)
                for task in self.grader.tasks(self.book, submission):
                    unchanged += task.is_done
                    self._start(task)
                    self._wait(until=at_once - 1)
            self._wait(until=0)
        print(f"Graded {total - unchanged} notebooks; {unchanged} had not changed.")
        return [self.standings[student] for student in students]

    def _start(self, task: Task) -> None:
        if task.previous and task.is_done:
            gradebook.record(self.book, task.notebook_id, task.previous, task.previous)
        elif task.job is None:
            self.grader.finish(self.book, task, Run())
        else:
            self.running[self.executor.submit(execute, task.job)] = task
            return
        self._count(task.student)

    def _wait(self, until: int) -> None:
        while len(self.running) > until:
            for future in wait(self.running, return_when=FIRST_COMPLETED).done:
                task = self.running.pop(future)
                self.grader.finish(self.book, task, future.result())
                self._count(task.student)

    def _count(self, student: str) -> None:
        """Note that a notebook is done. After a student's last, write the feedback."""
        self.bar.update()
        self.unfinished[student] -= 1
        if self.unfinished[student]:
            return
        submission = self.arrived.pop(student)
        sender = submission.sender
        if self.moodle and sender.late is None:
            sender.late = self.moodle.late(sender, self.course.settings.due_date)
        gradebook.apply_late_penalties(self.book, self.course, student)
        self.standings[student] = standing(self.book, self.course, sender, submission.found.unused)
        write_feedback(self.course, self.standings[student])
