"""What the notebooks' test cells call."""

from bplab.checks.probes import hidden

__all__ = ["hidden"]
