import dataclasses

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import bplab
from bplab import blood_pressure, plots


def labelled(ax, label):
    (line,) = [line for line in ax.lines if line.get_label() == label]
    return line


def test_fit_shows_the_curve_and_the_error_bars_with_units(line):
    (ax,) = plots.fit(line, [1, 2]).axes
    times, heights = labelled(ax, "height, model").get_data()
    assert heights == pytest.approx(1 + 2 * times)
    assert ax.collections[0].get_segments()[0].tolist() == [[-2, -5], [-2, -3]]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Time (s)", "height (m)")


def test_a_failed_simulation_is_said_to_have_failed(problem):
    figure = plots.fit(problem, {"bSBP": blood_pressure.SBP_REFERENCE})
    assert figure.get_suptitle() == "The simulation failed"


def test_an_observable_keeps_its_colour(problem):
    alone = labelled(plots.fit(blood_pressure.problem(["DBP"]), {}).axes[0], "DBP, model")
    (ax,) = plots.residuals(problem, {}).axes
    assert alone.get_color() == labelled(ax, "DBP").get_color() != labelled(ax, "SBP").get_color()


def test_residuals_are_data_minus_model(line):
    (ax,) = plots.residuals(line, [2, 2]).axes
    assert labelled(ax, "height").get_ydata() == pytest.approx([-2, -1, 0, 1, 2])


def test_a_given_panel_is_used_and_no_figure_is_opened(problem):
    figure, ax = plt.subplots()
    assert plots.fit(problem, {}, ax=ax) is figure
    assert len(plt.get_fignums()) == 1
    legend = [text.get_text() for text in ax.get_legend().get_texts()]
    assert legend == ["SBP, model", "DBP, model", "Data ± SEM"]


def test_the_waterfall_counts_failed_starts(line_fit):
    fits = [dataclasses.replace(line_fit, cost=cost) for cost in [1.0, 500.0, np.inf]]
    (ax,) = plots.waterfall(bplab.Multistart(fits)).axes
    assert ax.lines[0].get_xydata().tolist() == [[1, 1], [2, 500]]
    assert "1 failed" in ax.get_xlabel()


def test_traces_follow_the_chains(line, line_fit):
    sampling = bplab.sample(line, line_fit, n_steps=100, rng=0)
    _, slope = plots.traces(sampling, line.model).axes
    assert slope.get_ylabel() == "slope (m/s)"
    assert slope.lines[1].get_ydata() == pytest.approx(sampling.chains[:, 1, 1])


def test_log_axes_come_from_the_model_or_else_from_the_values(logistic):
    samples = pd.DataFrame({"r": np.geomspace(0.01, 10, 50), "K": np.linspace(0.1, 100, 50)})
    told = plots.distributions(samples, logistic.model).axes
    assert [(ax.get_xlabel(), ax.get_xscale()) for ax in told] == [
        ("r (1/day)", "log"),
        ("K", "log"),
    ]
    assert [ax.get_xscale() for ax in plots.distributions(samples).axes] == ["log", "linear"]


@pytest.mark.parametrize("low, high", [(0.42, 0.58), (0.6, 4), (0.5, 40), (1e-6, 1e3)])
def test_the_labels_of_a_log_axis_do_not_overlap(logistic, low, high):
    samples = pd.DataFrame(dict.fromkeys(["r", "a", "b", "c"], np.geomspace(low, high, 9)))
    figure = plots.distributions(samples, logistic.model)
    figure.draw_without_rendering()
    ax = figure.axes[0]
    left, right = ax.get_xlim()
    labels = ax.get_xticklabels(which="both")
    boxes = [each.get_window_extent() for each in labels if left <= each.get_position()[0] <= right]
    assert len(boxes) >= 2
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_no_samples_is_a_clear_error():
    with pytest.raises(ValueError, match="no samples"):
        plots.distributions(pd.DataFrame({"r": []}))


def test_a_profile_shows_its_parabola_limit_and_paths(line, line_fit):
    profile = bplab.profile(line, line_fit, "level", cost_limit=4)
    (ax,) = plots.profile(profile).axes
    levels, costs = labelled(ax, "Profile").get_data()
    assert costs == pytest.approx(5 * (levels - 2) ** 2, abs=1e-4)
    assert labelled(ax, "Cost limit 4").get_ydata() == [4, 4]
    (ax,) = plots.profile_paths(profile).axes
    assert ax.get_ylabel() == "slope"
    assert ax.lines[0].get_ydata() == pytest.approx(3, abs=1e-3)
    assert np.ptp(ax.get_ylim()) > 0.1


def test_intervals_are_matched_by_name(logistic):
    both = pd.DataFrame({"lower": [90, 0.4], "upper": [110, 0.6]}, index=["K", "r"])
    r, k = plots.intervals(logistic, {"both": both, "one": both[:1]}).axes
    assert [line.get_xdata().tolist() for line in r.lines] == [[0.4, 0.6]]
    assert [line.get_xdata().tolist() for line in k.lines] == [[90, 110]] * 2
    assert r.get_xscale() == "log"


def test_a_band_needs_no_data(problem):
    table = pd.DataFrame({"lower": [90, 91], "upper": [95, 99]}, index=[30, 80])
    sbp, mean = plots.bands(problem, {"SBP": table, "MAP": table}).axes
    corners = {tuple(point) for point in mean.collections[0].get_paths()[0].vertices}
    assert corners == {(30, 90), (30, 95), (80, 91), (80, 99)}
    assert (len(sbp.containers), len(mean.containers)) == (1, 0)
