"""Where the course's own files are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent

#: The folder that holds ``data/`` and ``release/``: inside a wheel, or the top of a checkout.
COURSE_FILES = (
    _PACKAGE / "course_files" if (_PACKAGE / "course_files").is_dir() else _PACKAGE.parent
)
