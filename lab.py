"""Set up bplab in .venv, beside this file, and run it. This needs only Python.

python lab.py                open the lab
python lab.py test           run the tests
python lab.py COMMAND ...    run any bplab command; see python lab.py --help
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
PYTHON = str(PROGRAMS / "python")


def link_checkout() -> None:
    """Let the environment find this folder by a relative path, in place of pip's absolute one.

    Then the folder can be moved. And on Windows, Python 3.11 misreads a path with a letter
    such as Å in it.
    """
    for pattern in ("Lib/site-packages/*bplab.pth", "lib/python*/site-packages/*bplab.pth"):
        for link in ENVIRONMENT.glob(pattern):
            link.write_text(os.path.relpath(ROOT, link.parent), encoding="ascii")


def install(target: str) -> None:
    """Install the checkout, unless that was done since its requirements last changed."""
    link_checkout()
    requirements = (ROOT / "pyproject.toml").read_bytes()
    stamp = ENVIRONMENT / f"installed{target.lstrip('.')}"
    if stamp.exists() and stamp.read_bytes() == requirements:
        return
    print("Installing. This takes a few minutes, the first time only.", flush=True)
    if not (ENVIRONMENT / "installed").exists():
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--editable", target]
    if subprocess.call(pip, cwd=ROOT):
        sys.exit("The installation failed: see pip's message above. Run this again to retry.")
    link_checkout()
    for done in (stamp, ENVIRONMENT / "installed"):
        done.write_bytes(requirements)


def main(arguments: list) -> int:
    """Run a command in the environment, and return its exit status."""
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"bplab needs Python 3.11 or newer, and this is {sys.version.split()[0]}.")
    os.environ["PATH"] = f"{PROGRAMS}{os.pathsep}{os.environ.get('PATH', '')}"
    if arguments[:1] == ["test"]:
        install(".[test]")
        os.chdir(ROOT)
        os.environ["OMP_NUM_THREADS"] = "1"  # The tests take a core each already.
        command = ["pytest", "--numprocesses=auto", "--dist=loadfile", *arguments[1:]]
    else:
        install(".[site]" if arguments[:1] == ["site"] else ".[electives]")
        command = ["bplab", *(arguments or ["start", str(ROOT / "my-lab")])]
    program = subprocess.Popen([PYTHON, "-P", "-m", *command])
    while True:
        try:
            return program.wait()
        except KeyboardInterrupt:
            pass  # The program got the Ctrl+C too, and decides what to do about it.


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
