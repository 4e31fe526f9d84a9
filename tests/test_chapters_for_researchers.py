"""The chapters on an imported run, on repeated runs, and with a user's own methods."""

import re

import pytest

from helpers import audit_table
from subtype_shift.cli import main
from subtype_shift.jobs.work import train
from subtype_shift.study import Study
from test_notebooks import CHAPTERS, shown

NEED_IMAGES = {"splits", "training", "rq2_corruption", "controls"}
SAME_FOR_EVERY_STUDY = {"intervals", "foundation_models", "text_and_tables"}
METHODS = """
from dataclasses import replace

def halved(val):
    return lambda split: replace(split, logits=split.logits / 2)

def length(features, labels):
    return lambda rows: (rows**2).sum(axis=1)
"""


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("imported")
    audit_table().to_csv(folder / "outputs.csv", index=False)
    names = ["--benchmark", "My <i>pets</i>", "--model", "my_model|1"]
    assert main(["import", str(folder / "outputs.csv"), *names, "--runs-dir", str(folder)]) == 0
    return Study(benchmark=names[1], models=[names[3]], runs_dir=folder, resamples=20)


@pytest.mark.parametrize(
    "name", [path.stem for path in CHAPTERS if path.stem not in SAME_FOR_EVERY_STUDY]
)
def test_a_chapter_runs_on_an_imported_table_or_says_that_it_needs_images(imported, name):
    text = re.sub(
        r"\n\n    subtype-shift .*", "", shown(name, imported)
    )  # a block of code is inert
    assert ", imported" in text and "<i>" not in text and not re.search(r"\bnan\b", text)
    assert ("This page needs images" in text) == (name in NEED_IMAGES)


def test_every_table_of_rq3_has_the_users_methods_and_averages_the_seeds(
    study, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own_methods.py").write_text(METHODS)
    study = study.varied(
        seeds=[0, 1], calibrators="own_methods:halved", scores="own_methods:length"
    )
    train(study)
    recalibration, detection = (
        shown(name, study).replace("&#95;", "_").replace("&#58;", ":").split("\n*")
        for name in ("rq3a_recalibration", "rq3b_detection")
    )
    for tables, caption, names in [
        (recalibration, "Table 2", ["halved"]),
        (recalibration, "The oracle", ["halved"]),
        (detection, "Table 3", ["length"]),
        (detection, "Table 10", ["halved", "length"]),
    ]:
        (found,) = (text for text in tables if text.startswith(caption))
        assert all(f"own_methods:{name}" in found for name in names)
        assert "Repeated runs are averaged" in found


def test_a_chapter_averages_over_split_seeds():
    study = Study(models=["resnet9"], split_seeds=[0, 1, 2], resamples=20)
    gaps = [run.seen.correct.mean() - run.unseen.correct.mean() for run in study.runs()]
    for name in ("splits", "training", "conformal", "diversity", "second_look"):
        assert "split seeds 0, 1 and 2" in shown(name, study)
    assert f"the accuracy gap is {100 * sum(gaps) / 3:.1f} points" in shown(
        "rq1_calibration", study
    )
