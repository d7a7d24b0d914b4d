"""How Canvas and Moodle name the files in a download."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

_CANVAS = re.compile(r"(?P<name>[^_]*)(?P<late>_LATE)?_(?P<id>\d+)_(?P<upload>\d+)_(?P<file>.+)")
_CANVAS_TEXT = re.compile(r"(?P<name>[^_]*)(?P<late>_LATE)?_(?P<id>\d+)_(text|link)\.html")
_MOODLE = re.compile(r"(?P<name>.*?)_(?P<id>\d+)_assignsubmission_[a-z]+_?(?P<rest>.*)")


@dataclass
class Sender:
    """Who a file is from."""

    #: The id in the gradebook, and the name of the student's folders.
    student: str
    name: str
    #: "canvas", "moodle" or None.
    system: str | None = None
    #: Canvas's user id, or Moodle's participant number.
    number: str | None = None
    #: None if the download does not say.
    late: bool | None = None


def sender(path: PurePosixPath, depth: int) -> tuple[Sender, PurePosixPath] | None:
    """Whose file this is, and its path among that student's files.

    Outside a download from Canvas or Moodle, the folder or zip at `depth` names the student.
    """
    for i, part in enumerate(path.parts):
        if found := _MOODLE.fullmatch(part):
            rest = PurePosixPath(found["rest"], *path.parts[i + 1 :])
            student = _folder_name(f"{found['name']}_{found['id']}")
            return Sender(student, found["name"], "moodle", found["id"]), rest
    parts = path.parts[depth:]
    if len(parts) > 1 and not parts[0].startswith("."):
        return Sender(_folder_name(parts[0]), parts[0]), PurePosixPath(*parts[1:])
    name = PurePosixPath(path.name)
    if len(parts) > 1:
        return None
    if found := _CANVAS.fullmatch(path.name) or _CANVAS_TEXT.fullmatch(path.name):
        student = _folder_name(f"{found['name']}_{found['id']}")
        return Sender(student, found["name"], "canvas", found["id"], bool(found["late"])), name
    if path.suffix.lower() == ".zip":
        return Sender(_folder_name(path.stem), path.stem), name
    return None


def canvas_upload(name: str) -> tuple[int, str]:
    """Canvas's number for an upload, which grows with time, and the file's own name."""
    found = _CANVAS.fullmatch(name)
    return (int(found["upload"]), found["file"]) if found else (0, name)


def _folder_name(name: str) -> str:
    return re.sub(r"^\.|[\x00-\x1f]", "_", name.strip()) or "_"
