import doctest
import re
from pathlib import Path

import pytest
from matplotlib import pyplot as plt

import bplab
from bplab import chi2, model, random_walk

DOCS = Path(__file__).parents[2] / "docs"


def test_the_page_on_your_own_model_runs_as_written(tmp_path, monkeypatch):
    page = (DOCS / "own-model.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    Path("growth.csv").write_text(re.findall("```csv\n(.*?)```", page, re.S)[0], encoding="utf-8")
    names = {}
    exec("\n".join(re.findall("```python\n(.*?)```", page, re.S)), names)
    plt.close("all")
    assert not names["test"].rejected and names["sampling"].converged
    assert names["intervals"]["identified"].all() and names["band"]["identified"].all()
    assert bplab.load("growth_fit.json").parameters == names["fit"].parameters


@pytest.mark.parametrize("module", [chi2, model, random_walk])
def test_the_examples_in_docstrings(module):
    failed, tried = doctest.testmod(module)
    assert tried and not failed
