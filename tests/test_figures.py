"""What `finish` keeps of a user's figure, and which of seaborn's defaults it replaces."""

import matplotlib.pyplot as plt
import pandas as pd
import pytest
import seaborn as sns
from pytest import approx

from subtype_shift.report.figures import WIDTH, finish

POINTS = pd.DataFrame({"x": [0, 1], "y": [0, 1], "metric": ["ece", "nll"], "side": ["a", "b"]})


@pytest.fixture(autouse=True)
def closed_figures():
    yield
    plt.close("all")


def two_panels(**options):
    return sns.relplot(POINTS, x="x", y="y", hue="side", col="metric", height=2, **options)


@pytest.mark.parametrize("wrap, aspect, width", [(None, 2, 8), (None, 0.8, 3.2), (1, 2, 4)])
def test_a_grid_keeps_its_aspect(wrap, aspect, width):
    finish(grid := two_panels(aspect=aspect, col_wrap=wrap), ["CIFAR-100"])
    assert grid.figure.get_figwidth() == approx(width, abs=0.02)


def test_a_figure_keeps_its_width():
    finish(figure := plt.subplots(figsize=(9, 3))[0], ["CIFAR-100"])
    assert figure.get_figwidth() == 9


@pytest.mark.parametrize("row, title", [(None, "ECE"), ("side", "ECE\nA")])
def test_seaborns_defaults_are_fitted_to_the_page(row, title):
    finish(grid := two_panels(row=row), ["CIFAR-100"])
    assert grid.figure.get_figwidth() == WIDTH and grid.axes.flat[0].get_title() == title


def test_a_users_titles_are_kept():
    grid = two_panels().set_titles("My {col_name}")
    grid.axes.flat[1].set_title("T = 2")
    grid.figure.suptitle("Above all")
    grid.figure.supxlabel("Below all")
    finish(grid, ["CIFAR-100"])
    assert [panel.get_title() for panel in grid.axes.flat] == ["My ece", "T = 2"]
    assert grid.figure.legends[0].get_title().get_text() == "Above all"
    assert grid.figure.get_supxlabel() == "Below all\nComputed on CIFAR-100."
