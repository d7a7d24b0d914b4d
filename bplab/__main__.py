"""``python -m bplab`` is the ``bplab`` command."""

import sys

from bplab.cli import main

sys.exit(main())
