"""Where the course's own files are, and how to write a file safely."""

import stat
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent

#: The folder that holds ``data/`` and ``release/``: inside a wheel, or the top of a checkout.
COURSE_FILES = (
    _PACKAGE / "course_files" if (_PACKAGE / "course_files").is_dir() else _PACKAGE.parent
)


def write(path: Path, content: str | bytes) -> None:
    """Write a file whole or not at all, even over one that nbgrader has made read-only."""
    data = content.encode(errors="replace") if isinstance(content, str) else content
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.write_bytes(data)
        if path.is_file():
            path.chmod(path.stat().st_mode | stat.S_IWUSR)  # Windows replaces no read-only file.
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
