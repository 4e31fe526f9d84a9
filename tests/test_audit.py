"""The audit's numbers, outputs and Python entries. test_audit_verdict.py has its verdict."""

import html
import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from pytest import approx
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, logsumexp, softmax
from sklearn.metrics import roc_auc_score

from helpers import audit_table, logits_of, with_probabilities
from subtype_shift import SubtypeShiftError, audit
from subtype_shift.analysis.calibration import ece
from subtype_shift.auditing.export import run_table
from subtype_shift.cli import main
from subtype_shift.cli.listing import describe
from subtype_shift.locations import PROJECT
from subtype_shift.remedies.choosing import load_calibrator
from subtype_shift.remedies.stand_ins import forecast
from subtype_shift.remedies.trainings import outputs, seen_side
from subtype_shift.study import Study
from subtype_shift.tables.writing import write_blocks

EXAMPLE = PROJECT / "examples/cifar100-resnet18.csv"
HOSTILE = ["<script>alert(1)</script>", "=1+2", "a|*b*_[c](d)", r"[$\input{x}$ & 5%", "\x1b[2Jé"]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "npz"])
def test_an_exported_run_audits_to_the_runs_own_numbers(shared_study, tmp_path, capsys, suffix):
    (run,), path = shared_study.runs(), tmp_path / f"run.{suffix}"
    assert main(["export", str(run.folder), "--out", str(path)]) == 0
    capsys.readouterr()
    assert main(["audit", str(path), "--json", "--weights", "balanced"]) == 0
    found = json.loads(capsys.readouterr().out, parse_constant=pytest.fail)
    for part in ("test_seen", "test_unseen", "gaps"):
        assert found[part] == approx(describe(run)[part], abs=1e-6)
    assert found["novelty"].keys() == {"msp", "energy", "mahalanobis"} and not found["skipped"]


def test_a_run_is_audited_as_its_table_is_and_says_how_classes_count(shared_study, capsys):
    (run,) = shared_study.runs()
    for weights in ("seen", "balanced"):
        from_table = audit(run_table(run), weights=weights)
        assert audit(run, weights=weights).to_dict() == from_table.to_dict()
    assert "Every class counts equally" in audit(run).verdict
    assert "weighted as they occur" in audit(run_table(run)).verdict
    assert main(["audit", str(run.folder), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["gaps"] == approx(describe(run)["gaps"])


def test_one_command_gives_a_studys_forecast_and_its_calibrator(tmp_path, capsys):
    study, path = Study(models=["resnet9"], runs_dir=tmp_path), tmp_path / "calibrator.json"
    named = ["-p", "models", "resnet9", "-p", "unseen_share", "0.4", "--runs-dir", str(tmp_path)]
    assert main(["audit", *named, "--json", "--calibrator", str(path)]) == 0
    found, folds = json.loads(capsys.readouterr().out), [outputs([f]) for f in study.folds()]
    assert found["forecast"] == forecast(folds).to_dict("index") and found["unseen_share"] == 0.4
    assert found["recommended"] == "second_opinion"
    val, _ = seen_side(study, study.control("opinion")[0])
    calibrated = load_calibrator(path)(val)
    assert (calibrated.predicted == val.predicted).all()
    assert calibrated.confidence.mean() < val.confidence.mean()


def test_a_study_without_folds_is_audited_by_its_one_run(shared_study):
    result = audit(shared_study)
    assert result.gaps == audit(*shared_study.runs()).gaps
    assert "-p controls forecast" in repr(result)
    with pytest.raises(SubtypeShiftError, match="Choose it with -p models resnet9 or"):
        audit(Study(models=["resnet9", "resnet18"]))


def test_an_imported_run_keeps_its_answers_and_its_zeros(tmp_path):
    table = with_probabilities(audit_table(skill=6), decimals=2).drop(columns="subtype")
    table.assign(prediction=table["label"].where(table.index % 2 == 0, "cat")).to_csv(
        path := tmp_path / "table.csv"
    )
    names = ["--benchmark", "pets", "--model", "mine", "--runs-dir", str(tmp_path / "runs")]
    assert main(["import", str(path), *names]) == 0
    study = Study(benchmark="pets", models=["mine"], runs_dir=tmp_path / "runs")
    found, expected = audit(study, weights="seen"), audit(path)
    assert found.gaps == approx(expected.gaps, abs=1e-6) and found.skipped == expected.skipped
    assert found.calibrator().zero_step == expected.calibrator().zero_step == 0.01


def test_a_saved_calibrator_gives_the_printed_numbers_with_zeros_too(tmp_path):
    table = audit_table()
    shares = softmax(6 * logits_of(table), axis=1).round(2)
    result = audit(probs=shares, labels=pd.factorize(table["label"])[0], split=table["split"])
    result.calibrator().save(tmp_path / "calibrator.json")
    found, seen = result.to_dict(), (table["split"] == "test_seen").to_numpy()
    assert found["recommended"] == "temperature" and (shares == 0).mean() > 0.3
    with np.errstate(divide="ignore"):
        calibrated = load_calibrator(tmp_path / "calibrator.json").apply(np.log(shares[seen]))
    right = calibrated.argmax(axis=1) == pd.factorize(table["label"])[0][seen]
    expected = ece(calibrated.max(axis=1), right)
    assert found["calibrators"]["temperature"]["seen_ece"] == approx(expected)
    assert result.tables["recalibration"]["Seen ECE"][1] == approx(100 * expected)


@pytest.mark.parametrize("share, recommended", [(0, "temperature"), (1, "none")])
def test_a_temperature_that_would_do_harm_is_not_saved(share, recommended):
    generator = np.random.default_rng(0)
    split = np.repeat(["seen_val", "test_seen", "test_unseen"], 3000)
    odds = generator.normal(0, 1, len(split))  # too unsure of seen rows, and right on unseen ones
    true_odds = odds * np.where(split == "test_unseen", 1, 4)
    labels = generator.logistic(size=len(split)) < true_odds
    result = audit(logits=odds, labels=labels, split=split, unseen_share=share)
    assert result.to_dict()["recommended"] == recommended
    assert result.calibrator().value == approx(1 if share else 0.25, rel=0.1)


def test_temperature_and_novelty_agree_with_other_libraries():
    table = audit_table()
    weights = 1 / table.groupby(["split", "label"])["label"].transform("size")
    val, logits = (table["split"] == "seen_val").to_numpy(), logits_of(table)
    own = table["label"].to_numpy()[:, None] == np.array(["cat", "dog", "fish"])
    best = minimize_scalar(lambda t: -weights[val] @ log_softmax(logits / t, 1)[own][val], (1, 2))
    found = audit(table, weights="balanced").to_dict()
    assert found["temperature"] == approx(best.x, 1e-5)
    for name, score in {
        "msp": -log_softmax(logits, 1).max(1),
        "energy": -logsumexp(logits, 1),
    }.items():
        unseen = table["split"][~val] == "test_unseen"
        assert found["novelty"][name] == approx(
            roc_auc_score(unseen, score[~val], sample_weight=weights[~val])
        )
    gap, ends = found["gaps"]["calibration"], found["intervals"]
    assert 0 < ends["low"]["gaps"]["calibration"] < gap < ends["high"]["gaps"]["calibration"]
    assert found["finding"] == "silent_overconfidence"


def test_the_worst_are_listed_first():
    table = audit_table(unseen_skill=2)
    table.loc[table["subtype"] == "dog4", "logit_cat"] = 30
    tables = audit(table).tables
    assert (
        tables["supertypes"].iloc[0, 0],
        *tables["subtypes"].loc[0, ["Subtype", "Supertype", "Accuracy"]],
    ) == (
        "dog",
        "dog4",
        "dog",
        0,
    )


def test_what_cannot_be_done_is_skipped_with_its_reason(tmp_path):
    bare = with_probabilities(audit_table()).query("split != 'seen_val'").drop(columns="subtype")
    result = audit(bare)
    assert result.skipped.keys() == {
        "recalibration",
        "conformal",
        "energy",
        "mahalanobis",
        "subtypes",
    }
    assert result.to_dict()["temperature"] is None is result.to_dict()["novelty"]["energy"]
    result.save_report(tmp_path / "report.html")
    for text in (repr(result), (tmp_path / "report.html").read_text()):
        assert "it needs seen_val rows" in text and "Energy" not in text


def test_features_give_mahalanobis_without_fitting_on_test_rows():
    table, noise = audit_table(), np.random.default_rng(0).normal
    features = {
        f"feature_{n}": noise(size=len(table)) + 9 * (table["split"] == "test_unseen") for n in "ab"
    }
    assert audit(table.assign(**features)).to_dict()["novelty"]["mahalanobis"] == approx(1)
    tested = table.assign(**features).query("split != 'seen_val'")
    assert "fitted on" in audit(tested).skipped["mahalanobis"]


def test_a_supertype_on_one_side_cannot_make_a_gap():
    table = audit_table().query("not (label == 'cat' and split == 'test_unseen')")
    result = audit(table)
    assert result.gaps == approx(audit(table.query("label != 'cat'")).gaps)
    assert "left out (1): cat" in repr(result)


def test_a_perfect_model_has_no_nan_anywhere(tmp_path):
    result = audit(with_probabilities(audit_table(skill=99, unseen_skill=99), decimals=3))
    result.save_report(tmp_path / "report.html")
    page = re.sub(r'src="[^"]*"', "", (tmp_path / "report.html").read_text())
    assert not re.search(r"\bnan\b", page + repr(result) + json.dumps(result.to_dict()), re.I)
    assert list(result.gaps.values()) == approx([0, 0, 0], abs=1e-9)


def test_class_names_stay_text_in_every_output(tmp_path):
    table = audit_table(HOSTILE)
    write_blocks([table], tmp_path / "<i>.csv")
    assert not re.search(r'(^|,)"?=', (tmp_path / "<i>.csv").read_text(), re.M)
    result = audit(tmp_path / "<i>.csv")
    assert set(result.tables["supertypes"]["Supertype"]) == set(HOSTILE)
    result.save_report(tmp_path / "report.html")
    result.save_tables(tmp_path)
    page = (tmp_path / "report.html").read_text()
    for text in (page, result._repr_html_()):
        assert html.escape(HOSTILE[0]) in text and not re.search("<script|<i>", text)
    assert re.findall(r'(?:src|href)="(\w+)', page) == ["data"] * 4
    assert "\x1b" not in repr(result) + page
    assert "'=1+2" in pd.read_csv(tmp_path / "supertypes.csv")["Supertype"].tolist()
    markdown = (tmp_path / "subtypes.md").read_text()
    assert len({line.count("|") for line in markdown.splitlines()}) == 1 and not set("<*[$") & set(
        markdown
    )
    assert r"{[}\$\textbackslash{}input\{x\}\$ \& 5\%" in (tmp_path / "supertypes.tex").read_text()


@pytest.mark.parametrize("limit, status", [("27", 3), ("28.5", 0)])
def test_the_threshold_sets_the_exit_status(limit, status, capsys):
    assert main(["audit", str(EXAMPLE), "--json", "--max-calibration-gap", limit]) == status
    assert 0.27 < json.loads(capsys.readouterr().out)["gaps"]["calibration"] < 0.285


@pytest.mark.parametrize("option", ["--report {0}/gaps.csv", "--tables {0}"])
def test_an_output_never_overwrites_the_input(tmp_path, option):
    audit_table().to_csv(path := tmp_path / "gaps.csv")
    before = path.read_bytes()
    assert main(["audit", str(path), *option.format(tmp_path).split()]) == 1
    assert path.read_bytes() == before


def test_the_example_is_a_sample_of_the_shipped_run():
    shipped = run_table(Study(models=["resnet18"]).runs()[0]).round(2)
    rows = set(shipped.to_csv(index=False, lineterminator="\n").splitlines())
    assert set(EXAMPLE.read_text().splitlines()) <= rows


def test_auditing_loads_no_plotting_library_and_never_torch(tmp_path):
    code = f"""
import sys
from subtype_shift.cli import main
heavy = {{"matplotlib", "seaborn", "IPython", "torch"}}
main(["audit", {str(EXAMPLE)!r}, "--tables", {str(tmp_path)!r}])
without_report = sorted(heavy & sys.modules.keys())
main(["audit", {str(EXAMPLE)!r}, "--report", {str(tmp_path / "r.html")!r}])
print(without_report, "torch" in sys.modules)
"""
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert output.splitlines()[-1] == "[] False"


def test_arrays_and_tensors_give_the_tables_result():
    table, classes = audit_table(), ["cat", "dog", "fish"]
    expected = audit(table).to_dict()
    logits, labels = (
        torch.tensor(logits_of(table)),
        torch.tensor([classes.index(n) for n in table["label"]]),
    )
    common = {"split": table["split"], "subtypes": table["subtype"].tolist(), "classes": classes}
    assert audit(logits=logits.numpy(), labels=table["label"], **common).to_dict() == expected
    assert (
        audit(logits=logits.clone().requires_grad_(), labels=labels, **common).to_dict() == expected
    )
    assert audit(probs=logits.softmax(1).bfloat16(), labels=labels, **common).gaps == approx(
        expected["gaps"], abs=0.01
    )


@pytest.mark.parametrize("name", ["conformal", "recalibration", "subtypes", "odd_name"])
def test_a_score_may_share_its_name_with_a_skipped_analysis(name):
    table = audit_table().query("split != 'seen_val'").drop(columns="subtype")
    result = audit(table.assign(**{f"score_{name}": 1.0 * (table["split"] == "test_unseen")}))
    assert result.to_dict()["novelty"][name] == approx(1)
    assert name in result.tables["detection"]["Score"].tolist()


def test_a_fit_without_an_optimum_gives_its_reason_in_every_output(tmp_path):
    table = audit_table()
    right = logits_of(table).argmax(axis=1) == pd.factorize(table["label"], sort=True)[0]
    result = audit(table[right | (table["split"] != "seen_val")])
    found = result.to_dict()
    assert found["temperature"] == 1 and "no error" in found["temperature_caveat"]
    result.save_report(tmp_path / "report.html")
    result.save_tables(tmp_path)
    saved = [path.read_text() for path in (*tmp_path.glob("recal*"), tmp_path / "report.html")]
    for text in (*saved, repr(result), result._repr_html_(), *found["notes"]):
        assert "no error" in " ".join(text.split())


def test_tables_never_replace_a_users_file(tmp_path, capsys):
    (mine := tmp_path / "scores.csv").write_text("mine")
    assert main(["audit", str(EXAMPLE), "--tables", str(tmp_path)]) == 1
    assert "scores.csv" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [mine] and mine.read_text() == "mine"
