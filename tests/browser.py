"""Start JupyterLab on loopback and drive it with Chromium.

::

    with jupyterlab(folder) as lab:
        lab.open("task1.ipynb")
        lab.run_all()
        lab.page.screenshot(path="task1.png")

Chromium is the program named by ``BPLAB_CHROMIUM``, or else the first found on PATH.
"""

import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from jupyter_server.serverapp import list_running_servers
from playwright.sync_api import sync_playwright

CHROMIUM_NAMES = ["chromium", "chromium-browser", "google-chrome", "chrome"]
#: What is left for the page on a 1366 x 768 screen.
LAPTOP = {"width": 1366, "height": 660}
TIMEOUT_SECONDS = 120
NOTEBOOK = "window.jupyterapp.shell.currentWidget"


def find_chromium():
    """Return Chromium's path. Without one, skip the test, or fail it where CI is set."""
    setting = os.environ.get("BPLAB_CHROMIUM")
    for name in [setting] if setting else CHROMIUM_NAMES:
        if path := shutil.which(name):
            return path
    reason = "Chromium was not found: put it on PATH, or set BPLAB_CHROMIUM to its path."
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


@contextmanager
def chromium(viewport=LAPTOP):
    """Yield a Playwright page in a headless Chromium."""
    path = find_chromium()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=path, args=["--disable-gpu", "--disable-quic"]
        )
        page = browser.new_page(viewport=viewport)
        page.set_default_timeout(TIMEOUT_SECONDS * 1000)
        yield page
        browser.close()


@contextmanager
def server(folder, arguments=()):
    """Serve `folder` with settings of its own, and yield the server's address and token."""
    token = secrets.token_hex(16)
    with tempfile.TemporaryDirectory() as scratch:
        log = Path(scratch, "server.log")
        folders = [
            "JUPYTER_CONFIG_DIR",
            "JUPYTER_DATA_DIR",
            "JUPYTER_RUNTIME_DIR",
            "JUPYTERLAB_SETTINGS_DIR",
            "JUPYTERLAB_WORKSPACES_DIR",
            "IPYTHONDIR",
        ]
        settings = {name: str(Path(scratch, name)) for name in folders}
        command = [
            *(sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root"),
            *("--ip=127.0.0.1", "--port=0", "--expose-app-in-browser"),
            "--LabApp.news_url=",
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
            "--LabApp.extension_manager=readonly",
            *arguments,
        ]
        environment = os.environ | settings | {"JUPYTER_TOKEN": token}
        with log.open("wb") as output:
            process = subprocess.Popen(
                command, cwd=folder, env=environment, stdout=output, stderr=output
            )
        try:
            deadline = time.monotonic() + TIMEOUT_SECONDS
            while b"is running at" not in log.read_bytes():
                if process.poll() is not None or time.monotonic() > deadline:
                    pytest.fail(f"JupyterLab did not start:\n{log.read_text(encoding='utf-8')}")
                time.sleep(0.1)
            yield next(list_running_servers(settings["JUPYTER_RUNTIME_DIR"]))["url"], token
        finally:
            process.terminate()
            process.wait()


class Lab:
    """A running JupyterLab. `page` is its Playwright page."""

    def __init__(self, page, url, token):
        self.page, self.url, self.token = page, url, token

    def open(self, notebook):
        """Open a notebook, by its path in the served folder, and wait for its kernel."""
        self.page.goto(f"{self.url}lab/tree/{notebook}?reset&token={self.token}")
        self.page.add_style_tag(content=".Toastify { display: none }")
        self.page.wait_for_function(
            f"window.jupyterapp && {NOTEBOOK}?.sessionContext?.session?.kernel?.status === 'idle'"
        )

    def command(self, name):
        """Run one of JupyterLab's commands, such as ``docmanager:save``, to its end."""
        self.page.evaluate(
            """([name, seconds]) => new Promise((resolve, reject) => {
                setTimeout(() => reject(new Error(`${name} did not finish`)), seconds * 1000);
                window.jupyterapp.commands.execute(name).then(() => resolve(), reject);
            })""",
            [name, TIMEOUT_SECONDS],
        )

    def run_all(self):
        """Run the open notebook to its end, or to its first error."""
        self.command("notebook:run-all-cells")


@contextmanager
def jupyterlab(folder, arguments=(), viewport=LAPTOP):
    """Yield a `Lab` that serves `folder`. `arguments` go to ``jupyter lab``."""
    with chromium(viewport) as page, server(folder, arguments) as (url, token):
        yield Lab(page, url, token)
