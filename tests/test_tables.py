"""The tidy frames, the table formatter and the figure helpers."""

import io
import re

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import seaborn as sns
from pytest import approx

from subtype_shift.analysis.gaps import split_metrics
from subtype_shift.report.figures import finish
from subtype_shift.report.tables import table
from subtype_shift.report.text import escape, points, span
from subtype_shift.study import Study
from subtype_shift.study.tidy import answers_of

HOSTILE = ["<b>x</b>", "a|b", "$x$", "[a](b)", "*a*_b_", "@fig-1", "`x`", "{{< meta >}}", ":::"]


def repeated(values):
    """Estimates of one model, by (split seed, seed)."""
    return pd.DataFrame(
        {"benchmark": "B", "model": "M", "split_seed": split, "seed": seed}
        | {"repeat": f"{split}/{seed}", "metric": "ece", "value": value}
        | {"low": value - 0.01, "high": value + 0.01}
        for (split, seed), value in values.items()
    )


def test_answers_give_the_balanced_metrics():
    (run,) = Study(benchmark="tiny-imagenet", models=["alexnet"]).runs()
    unseen = answers_of([run]).query("split == 'unseen'")
    by_supertype = unseen.groupby("supertype")["correct"].mean()
    assert unseen["weight"] @ unseen["correct"] == approx(by_supertype.mean())
    assert by_supertype.mean() == approx(split_metrics(run.unseen)["accuracy"])


def test_repeated_runs_are_shown_as_their_mean_and_exported_one_by_one():
    estimates = repeated({(0, 0): 0.10, (0, 1): 0.12, (1, 0): 0.30, (1, 1): 0.32})
    shown = table(estimates, points=True)
    assert shown.cells["Value"].tolist() == ["21.0 [11.0,\u00a031.0]"]
    assert "averaged" in shown._repr_mimebundle_()[0]["text/markdown"]
    assert pd.read_csv(io.StringIO(shown.to_csv()))["value"].tolist() == [0.1, 0.12, 0.3, 0.32]


def test_estimates_spread_across_columns_in_their_own_order_and_units():
    estimates = pd.DataFrame(
        [
            ("nll", "unseen", 2.5, np.nan, np.nan),
            ("nll", "seen", np.inf, np.nan, np.nan),
            ("ece", "unseen", 0.25, -0.01, 0.3),
        ],
        columns=["metric", "split", "value", "low", "high"],
    )
    cells = table(estimates, columns="split", points=True).cells
    assert cells.to_dict("list") == {
        "Metric": ["NLL", "ECE"],
        "Unseen": ["2.500", "25.0 [−1.0,\u00a030.0]"],
        "Seen": ["infinite", "–"],
    }


def test_latex_has_booktabs_rules_and_escapes_names():
    latex = table(pd.DataFrame({"name": ["a_b & 5%"], "count": [1200]})).to_latex()
    assert [" ".join(line.split()) for line in latex.splitlines()] == [
        r"% Needs \usepackage{booktabs}.",
        *(r"\begin{tabular}{lr}", r"\toprule", r"Name & Count \\", r"\midrule"),
        *(r"a\_b \& 5\% & 1,200 \\", r"\bottomrule", r"\end{tabular}"),
    ]


@pytest.mark.parametrize("name", HOSTILE)
def test_a_class_name_stays_text(name):
    assert re.fullmatch(r"(?:[a-z0-9() /-]|&#\d+;)+", escape(name))
    shown = table(pd.DataFrame({"name": [name, "=1+1"]}))
    assert escape(name) in shown.to_markdown() and "<b>" not in shown.to_html()
    assert "'=1+1" in shown.to_csv()


def test_the_last_bit_cannot_change_a_printed_number():
    assert {points(0.3785 + step * 1e-16) for step in range(-3, 4)} == {"37.9"}


def test_a_saved_figure_keeps_its_source_and_credit_inside_its_edges():
    grid = sns.relplot(repeated({(0, 0): 0.1, (0, 1): 0.2}), x="seed", y="value", hue="repeat")
    finish(grid, ["CIFAR-100"], credit="Images: somebody")
    grid.figure.savefig(io.BytesIO(), format="png")
    (note,) = (text for text in grid.figure.texts if "CIFAR-100. Images: some" in text.get_text())
    for artist in (note, *grid.figure.legends):
        assert grid.figure.bbox.count_contains(artist.get_window_extent().corners()) == 4
    plt.close(grid.figure)


def test_a_span_is_in_points_unless_it_has_digits_and_says_equal_ends_once():
    assert span(pd.Series([0.3, -0.012, 0.1])) == "−1.2 to 30.0"
    assert span(pd.Series([0.7171, 0.5614]), 3.0) == "0.561 to 0.717"
    assert span(pd.Series([0.2501, 0.2502]), np.nan) == "25.0"
