"""What an instructor may set in ``nbgrader_config.py``, as ``c.Grading.NAME``."""

from dataclasses import dataclass

from traitlets import Bool, Float, Integer, List, Unicode
from traitlets.config import Configurable

MB = 1_000_000


@dataclass(frozen=True)
class Limits:
    """What one notebook may use while it runs."""

    cell_seconds: float = 30
    memory_mb: int = 2000


class Grading(Configurable):
    """The course's settings. docs/grading.md explains each."""

    seed = Integer(0, help="The number from which all hidden data are drawn.").tag(config=True)
    due = Unicode(help="The due date, such as 2030-01-15 17:00 Europe/Stockholm.").tag(config=True)
    cell_seconds = Float(Limits.cell_seconds, help="CPU time for one cell.").tag(config=True)
    memory_mb = Integer(Limits.memory_mb, help="Memory for one notebook.").tag(config=True)
    unconfined = Bool(False, help="Run students' code with your own rights.").tag(config=True)
    preload = List(
        Unicode(),
        default_value=[
            "bplab.checks",
            "bplab.plots",
            "bplab.widgets",
            "emcee",
            "ipywidgets",
            "matplotlib.pyplot",
            "scipy.integrate",
            "scipy.optimize",
            "scipy.stats",
        ],
        help="Modules to import once, and not once for every notebook. Affects speed only.",
    ).tag(config=True)

    @property
    def limits(self) -> Limits:
        return Limits(self.cell_seconds, self.memory_mb)
