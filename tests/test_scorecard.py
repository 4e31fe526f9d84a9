import shutil
from unittest.mock import MagicMock

import pandas as pd
import pytest
from pytest import approx

from subtype_shift import files
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.runs import Run
from subtype_shift.scorecard import beside_paper, claims, evidence, findings, judge_numbers, paper
from subtype_shift.scorecard import verdicts as scorecard
from subtype_shift.scorecard.quantities import GROUPS, QUANTITIES
from subtype_shift.scorecard.verdicts import (
    AGREES_SO_FAR,
    DIFFERS,
    MATCHES,
    NOT_RUN,
    SAME_DIRECTION,
    verdict,
)
from subtype_shift.study import Study
from subtype_shift.study.shipped import shipped_runs


@pytest.mark.parametrize(
    "quantity, text, value, expected",
    [
        ("accuracy_gap", "34.8", 0.378, MATCHES),
        ("accuracy_gap", "34.8", 0.379, SAME_DIRECTION),
        ("accuracy_gap", "34.8", -0.01, DIFFERS),
        ("accuracy_gap", "29..40", 0.26, MATCHES),
        ("seen_ece", "2..10", 0.14, DIFFERS),
        ("mahalanobis_auroc", "0.45..0.47", 0.3, SAME_DIRECTION),
        ("mahalanobis_auroc", "0.45..0.47", 0.6, DIFFERS),
        ("aurc_ratio", "18", 16.2, MATCHES),
        ("binning_difference", "..0.7", 0.008, DIFFERS),
        ("binning_difference", "..0.7", 0, MATCHES),
        ("supertypes", "20", 21, DIFFERS),
        ("nll_rises", "true", 0, DIFFERS),
    ],
)
def test_the_rule(quantity, text, value, expected):
    assert verdict(paper.Claim("", "", (), "", quantity, text), value) == expected


def verdicts(measured, quantity):
    scored = scorecard.score(measured).dropna(subset="value").drop_duplicates("claim")
    return [
        r.verdict for r in scored.itertuples() if paper.statements()[r.claim].quantity == quantity
    ]


def test_only_the_same_benchmark_and_architecture_are_scored():
    assert not verdicts({("cifar100", "resnet18"): {"corruption_loss": 0.186}}, "corruption_loss")
    assert not verdicts({("imagenet25", "alexnet"): {"corruption_loss": 0.186}}, "corruption_loss")
    assert verdicts(
        {("imagenet25", "resnet50"): {"corruption_loss": 0.186}}, "corruption_loss"
    ) == [MATCHES]


def test_a_range_takes_its_worst_row_and_a_pooled_number_needs_every_row():
    rows = {
        ("cifar100", "alexnet"): {"seen_ece": 0.05},
        ("cifar100", "resnet18"): {"seen_ece": 0.3},
    }
    assert verdicts(rows, "seen_ece") == [DIFFERS]
    cells = paper.widest("mean_subtype_loss").cells
    assert verdicts({c: {"subtype_loss": 0.1} for c in cells}, "mean_subtype_loss") == [MATCHES]
    assert not verdicts({c: {"subtype_loss": 0.1} for c in cells[1:]}, "mean_subtype_loss")


def test_one_row_inside_a_range_of_many_is_not_a_match():
    assert verdicts({("cifar100", "alexnet"): {"unseen_accuracy": 0.4}}, "unseen_accuracy") == [
        AGREES_SO_FAR
    ]
    every_row = {cell: {"unseen_accuracy": 0.4} for cell in paper.widest("unseen_accuracy").cells}
    assert verdicts(every_row, "unseen_accuracy") == [MATCHES]


def test_without_any_run_only_the_class_lists_counts_are_scored():
    scored = scorecard.score({})
    settled = scored.dropna(subset="value")
    assert settled["value"].tolist() == [
        25,
        383,
        3872,
        117,
        1,
        17,
        34,
        34,
        26,
        52,
        52,
        25,
        3427,
        3427,
        6854,
        100,
    ]
    assert set(settled["verdict"]) == {MATCHES}
    assert set(scored.drop(settled.index)["verdict"]) == {NOT_RUN}


def test_each_of_our_values_names_its_own_run():
    cells = {cell for claim in paper.statements() for cell in claim.cells}
    measured = {cell: dict.fromkeys(QUANTITIES, float(n)) for n, cell in enumerate(cells)}
    scored = scorecard.score(measured)
    assert not scored.duplicated(["quantity", "measured in the paper on", "our run"]).any()
    assert "AlexNet, Living-17, two-stage" in set(scored["our run"])


def test_every_claim_has_a_meaning_and_a_command():
    scored = scorecard.score({})
    assert scored["claim"].nunique() == 215
    assert {claim.quantity.partition("/")[0] for claim in paper.statements()} == set(QUANTITIES)
    assert all(scored["commands"][scored["verdict"] == NOT_RUN])


def test_a_mean_over_benchmarks_asks_only_for_the_runs_that_it_lacks():
    *swept, last = paper.widest("mean_subtype_loss").cells
    scored = scorecard.score({cell: {"subtype_loss": 0.1} for cell in swept} | {last: {}})
    (commands,) = scored[scored["quantity"].str.contains("Mean .* subtype shift")]["commands"]
    options = "-p benchmark inat25 -p models resnet50 --data DIR"
    assert commands == [f"subtype-shift train {options} && subtype-shift corrupt {options}"]


def test_text_is_judged_on_ten_splits_where_their_gaps_suffice():
    (run,) = (run for run in shipped_runs("models") if run.title == "TF-IDF")
    first, second = findings.FINDINGS[:2]
    _, splits, estimates = findings._on_most_splits(first, run, 1, pd.DataFrame())
    found = findings.outcome(first, estimates)
    assert splits == 10 and found["verdict"] == findings.FAILS
    assert found["value"] == approx(0.2006 - 0.3673 / 2, abs=1e-3)
    assert findings._on_most_splits(second, run, 1, pd.DataFrame())[1] == 1


def test_the_shipped_runs_measure_every_quantity_of_a_single_run():
    studies, runs = [Study()], Study(benchmark="tiny-imagenet").runs()
    unmeasured = set()
    for group, names in GROUPS.items():
        case = evidence.cases(group, studies, runs)[0]
        found = evidence.measure(group, evidence.Settings(), *case).dropna(subset="value")
        unmeasured |= set(names) - set(found["quantity"])
    pooled = {n for n in QUANTITIES if n.startswith(("mean_", "has_", "both_")) or "tracks" in n}
    assert unmeasured == pooled | {"species_threshold", "kingdoms"}


def test_inaturalists_own_quantities():
    species = [f"{n:05d}_K{n // 5}_P_C_O{n // 5}_F_G_s" for n in range(9)]
    table = pd.DataFrame(
        {"subtype": species * 2, "supertype": [s.split("_")[4] for s in species] * 2}
    )
    run = MagicMock()
    run.manifest.table, run.manifest.spec.benchmark = table, "inat25"
    assert {"kingdoms": 2, "species_threshold": 4}.items() <= evidence.sizes(None, run).items()


def test_a_run_that_lacks_subtypes_is_scaled_down(tmp_path):
    shipped = Study(benchmark="tiny-imagenet").runs()[0]
    folder = shutil.copytree(shipped.folder, tmp_path / "run")
    shipped.unseen.select(shipped.unseen.subtypes != shipped.unseen.subtypes[0]).save(
        folder / "test_unseen.npz"
    )
    assert shipped.comparable and Run.open(folder).scaled_down


def test_no_command_asks_for_a_run_that_is_shipped():
    scored = judge_numbers(Study())
    commands = scored["commands"].sum()
    assert commands and not [line for line in commands if "cifar100" in line]
    runs = Study(models=["alexnet"], split_seeds=range(10)).runs()
    falls = [run.seen.correct.mean() - run.unseen.correct.mean() for run in runs]
    ours = scored.query("quantity == 'Accuracy gap (Table 6)' and `our run` == 'AlexNet'")
    assert ours["value"].item() == approx(sum(falls) / 10)


def test_claims_are_the_most_specific_statements_as_fractions():
    found = claims().set_index(["benchmark", "model", "quantity"])
    assert found.index.is_unique
    assert found.loc["CIFAR-100", "AlexNet", "accuracy_gap"]["value"] == approx(0.348)
    assert found.loc["IN-25", "ResNet-50", "msp_auroc"]["value"] == 0.723
    ranged = found.loc["IN-25", "AlexNet", "accuracy_gap"]
    assert pd.isna(ranged["value"]) and (ranged["least"], ranged["most"]) == (0.29, 0.4)
    with pytest.raises(SubtypeShiftError, match="accuracy_gap"):
        claims("acuracy_gap")


def test_a_run_beside_the_papers_range():
    run = Study().runs()[0]
    found = beside_paper([run], ["unseen_accuracy", "diversity_rho"])
    assert found["paper"].tolist() == ["30–70%", "−0.82"]
    assert found["value"].tolist() == approx([run.unseen.correct.mean(), float("nan")], nan_ok=True)


def test_the_papers_table_6_agrees_with_itself():
    table = claims().query("where == 'Table 6'")
    value = table.pivot(index=["benchmark", "model"], columns="quantity", values="value")
    change = value["two_stage_calibration_gap"] - value["calibration_gap"]
    assert len(change) == 12
    assert change.tolist() == approx(value["two_stage_change"].tolist(), abs=0.0011)


@pytest.mark.parametrize("epochs, counts", [(40, True), (39, False)])
def test_a_users_run_fills_in_unless_it_is_scaled_down(tmp_path, epochs, counts):
    shipped = Study().runs()[0].folder
    mine = shutil.copytree(shipped, tmp_path.joinpath(*shipped.parts[-3:]))
    record = files.read_json(mine / "run.json")
    record["spec"]["recipe"]["epochs"] = epochs
    files.write_json(mine / "run.json", record)
    chosen = scorecard.scoring_studies(Study(models=["alexnet"], epochs=epochs, runs_dir=tmp_path))
    assert chosen["cifar100", "alexnet"].runs()[0].folder == (mine if counts else shipped)


@pytest.mark.parametrize(
    "value, low, expected",
    [(2, 1, findings.HOLDS), (2, -1, findings.UNCLEAR), (-1, -3, findings.FAILS)],
)
def test_a_finding_holds_only_with_its_interval(value, low, expected):
    assert findings.between(pd.Series({"value": value, "low": low, "high": 5}), 0, 9) == expected
