"""The lessons and their exercises. nbval guards the lessons' outputs."""

import re
from dataclasses import replace

import jupytext
import matplotlib.pyplot as plt
import numpy as np
import pytest

from helpers import predictions
from subtype_shift.locations import PROJECT
from subtype_shift.teaching import EXERCISES, Exercise, check

LESSONS = sorted(PROJECT.glob("notebooks/learn/*.pct.py"))
SOLUTION = re.compile(r"```python\n(.*)\n(check.*?)\n```", re.S)


def run_lesson(path, **settings):
    """Return a lesson's variables, with `settings` changed in its first code cell."""
    first, *others = (c.source for c in jupytext.read(path).cells if c.cell_type == "code")
    exec(first, namespace := {})
    assert settings.keys() <= namespace.keys()
    namespace |= settings
    for source in others:
        exec(source, namespace)
    plt.close("all")
    return namespace


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.name)
def test_every_solution_passes_its_check_and_a_wrong_answer_does_not(path):
    namespace, solved = run_lesson(path), []
    for cell in jupytext.read(path).cells:
        for solution, call in SOLUTION.findall(cell.source):
            exec(solution, namespace)
            assert eval(call, namespace).data == "**Right.**"
            assert "Not yet" in eval(call, namespace | {"answer": namespace["answer"] + 0.013}).data
            solved.append(call.split('"')[1])
    assert solved == [name for name in EXERCISES if name[0] == path.name[0]] != []


def test_each_lesson_ends_with_a_link_to_the_next():
    names = [path.name.replace(".pct.py", ".ipynb") for path in LESSONS[1:]]
    for path, following in zip(LESSONS, [*names, "../explorer.ipynb"], strict=True):
        assert f"]({following})" in jupytext.read(path).cells[-1].source


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "settings",
    [{"seen_per_supertype": 1, "epochs": 7}, {"seen_per_supertype": 5, "epochs": 0}],
    ids=str,
)
def test_lesson_3_follows_its_settings(settings):
    found = run_lesson(LESSONS[2], **settings)
    assert len(found["history"]) == 1 + settings["epochs"]
    assert len(set(found["seen"].subtypes)) == 10 * settings["seen_per_supertype"]


@pytest.mark.filterwarnings("error")
def test_lesson_3_says_when_training_diverges():
    found = run_lesson(LESSONS[2], learning_rate=1e9, epochs=1)
    assert (
        found["model"](found["scaled"](found["clean"])).isnan().all()
        and "diverged" in found["result"]
    )
    assert "nan" not in "".join(found["lines"])
    assert "no answers of the kind" in check("3.2", 0.5, found["unseen"]).data


@pytest.mark.parametrize(
    ("exercise", "right", "wrong"),
    [
        # The bins unweighted, their errors left to cancel, and their weights swapped.
        ("1.1", [0.28, 0.283, 0.83 * 0.25 + 0.17 * 0.45, 0.21 + 0.08], [0.35, 0.13, 0.42, 0.3]),
        ("1.2", [0.13, 2 / 15, 0.8 - 0.667], [0.1, 0.14, 0.28, -0.13]),
        ("1.3", [2.7, 2.73, 2.731, 6 / 2.2, 2.727], [3, 2.72, 0.37, 6 / 2.1, 6 / 2.3]),
        ("2.1", [0.8], [0.7, 0.75, 8]),
        ("2.2", [99], [98, 100, 99.4]),
        ("2.3", [0.27, 0.271], [0.3, 0.73, 0.1]),
        ("5.1", [2.7, 2.69, 2.692, 2.6923], [3, 2.6, 2.68, 2.71, np.nan, np.inf]),
    ],
)
def test_an_answer_may_be_rounded_but_not_wrong(exercise, right, wrong):
    assert [a for a in right + wrong if check(exercise, a).data == "**Right.**"] == right


def test_the_steps_of_any_exercise_may_be_rounded(monkeypatch):
    odds = np.log(0.65 / 0.35)
    monkeypatch.setitem(EXERCISES, "9", Exercise(lambda: 3 / odds, "", lambda r: [3 / r(odds)]))
    answers = 3 / 0.62, 3 / 0.619, 3 / 0.61, 3 / 0.65
    assert [a for a in answers if "Right" in check("9", a).data] == [3 / 0.62, 3 / 0.619]
    # 0.7649 sure and 2/3 right, whose difference is 0.098.
    split = predictions([[np.log(0.7649 / 0.2351), 0]] * 3, [0, 0, 0])
    split = replace(split, logits=split.logits * [[1], [1], [-1]])
    answers = 0.08, 0.76 - 0.67, 0.1, 0.11
    assert [a for a in answers if "Right" in check("3.1", a, split).data] == [0.76 - 0.67, 0.1]


def test_an_exact_half_may_be_rounded_either_way():
    one_in_eight = predictions([[9, 0]] * 8, [0] + [1] * 7)
    answers = 0.11, 0.12, 0.13, 0.14
    assert [a for a in answers if "Right" in check("3.2", a, one_in_eight).data] == [0.12, 0.13]


def test_an_answer_of_the_wrong_kind_is_told_so():
    assert "waiting" in check("1.1", None).data and "one number" in check("1.1", [1, 2]).data
    assert "not in percent" in check("1.1", 28).data and "Not yet" in check("2.2", 9900).data
