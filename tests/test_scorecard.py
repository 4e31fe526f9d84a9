import shutil
from unittest.mock import MagicMock

import pandas as pd
import pytest
from pytest import approx

from subtype_shift import files
from subtype_shift.runs import Run
from subtype_shift.scorecard import evidence, findings, paper
from subtype_shift.scorecard import verdicts as scorecard
from subtype_shift.scorecard.quantities import (
    AGREES_SO_FAR,
    DIFFERS,
    MATCHES,
    NOT_RUN,
    QUANTITIES,
    SAME_DIRECTION,
    verdict,
)
from subtype_shift.study import Study


@pytest.mark.parametrize(
    "quantity, text, value, expected",
    [
        ("accuracy_gap", "34.8", 37.8, MATCHES),
        ("accuracy_gap", "34.8", 37.9, SAME_DIRECTION),
        ("accuracy_gap", "34.8", -1, DIFFERS),
        ("accuracy_gap", "29..40", 26, MATCHES),
        ("seen_ece", "2..10", 14, DIFFERS),
        ("mahalanobis_auroc", "0.45..0.47", 0.3, SAME_DIRECTION),
        ("mahalanobis_auroc", "0.45..0.47", 0.6, DIFFERS),
        ("aurc_ratio", "18", 16.2, MATCHES),
        ("binning_difference", "..0.7", 0.8, DIFFERS),
        ("binning_difference", "..0.7", 0, MATCHES),
        ("supertypes", "20", 21, DIFFERS),
        ("nll_rises", "true", 0, DIFFERS),
    ],
)
def test_the_rule(quantity, text, value, expected):
    assert verdict(paper.Claim("", "", (), "", quantity, text), value) == expected


def verdicts(measured, quantity):
    return [e.verdict for e in scorecard.score(measured) if e.claim.quantity == quantity and e.ours]


def test_only_the_same_benchmark_and_architecture_are_scored():
    assert not verdicts({("cifar100", "resnet18"): {"corruption_loss": 18.6}}, "corruption_loss")
    assert not verdicts({("imagenet25", "alexnet"): {"corruption_loss": 18.6}}, "corruption_loss")
    assert verdicts({("imagenet25", "resnet50"): {"corruption_loss": 18.6}}, "corruption_loss") == [
        MATCHES
    ]


def test_a_range_takes_its_worst_row_and_a_pooled_number_needs_every_row():
    rows = {("cifar100", "alexnet"): {"seen_ece": 5}, ("cifar100", "resnet18"): {"seen_ece": 30}}
    assert verdicts(rows, "seen_ece") == [DIFFERS]
    cells = paper.widest("mean_subtype_loss").cells
    assert verdicts({c: {"subtype_loss": 10} for c in cells}, "mean_subtype_loss") == [MATCHES]
    assert not verdicts({c: {"subtype_loss": 10} for c in cells[1:]}, "mean_subtype_loss")


def test_one_row_inside_a_range_of_many_is_not_a_match():
    assert verdicts({("cifar100", "alexnet"): {"unseen_accuracy": 40}}, "unseen_accuracy") == [
        AGREES_SO_FAR
    ]
    every_row = {cell: {"unseen_accuracy": 40} for cell in paper.widest("unseen_accuracy").cells}
    assert verdicts(every_row, "unseen_accuracy") == [MATCHES]


def test_without_any_run_only_the_class_lists_counts_are_scored():
    claims = scorecard.claims_frame(scorecard.score({}))
    settled = claims.dropna(subset="value")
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
    assert set(claims.drop(settled.index)["verdict"]) == {NOT_RUN}


def test_each_of_our_values_names_its_own_run():
    cells = {cell for claim in paper.claims() for cell in claim.cells}
    measured = {cell: dict.fromkeys(QUANTITIES, float(n)) for n, cell in enumerate(cells)}
    claims = scorecard.claims_frame(scorecard.score(measured))
    assert not claims.duplicated(["quantity", "measured in the paper on", "our run"]).any()
    assert "AlexNet, Living-17, two-stage" in set(claims["our run"])


def test_every_claim_has_a_meaning_and_a_command():
    scored = scorecard.score({})
    assert len(scored) == 215
    assert {e.claim.quantity.partition("/")[0] for e in scored} == set(QUANTITIES)
    assert all(entry.commands for entry in scored if entry.verdict == NOT_RUN)


def test_the_shipped_runs_measure_every_quantity_of_a_single_run():
    unmeasured = set(QUANTITIES) - set(evidence.measure(Study()))
    pooled = {n for n in QUANTITIES if n.startswith(("mean_", "has_", "both_")) or "tracks" in n}
    assert unmeasured == pooled | {"species_threshold", "kingdoms"}


def test_inaturalists_own_quantities():
    species = [f"{n:05d}_K{n // 5}_P_C_O{n // 5}_F_G_s" for n in range(9)]
    table = pd.DataFrame(
        {"subtype": species * 2, "supertype": [s.split("_")[4] for s in species] * 2}
    )
    run = MagicMock()
    run.manifest.table, run.manifest.spec.benchmark = table, "inat25"
    assert {"kingdoms": 2, "species_threshold": 4}.items() <= evidence.sizes(run).items()


def test_a_run_that_lacks_subtypes_is_scaled_down(tmp_path):
    shipped = Study(benchmark="tiny-imagenet").runs()[0]
    folder = shutil.copytree(shipped.folder, tmp_path / "run")
    shipped.unseen.select(shipped.unseen.subtypes != shipped.unseen.subtypes[0]).save(
        folder / "test_unseen.npz"
    )
    assert shipped.comparable and Run.open(folder).scaled_down


def test_no_command_asks_for_a_run_that_is_shipped():
    commands = scorecard.missing_commands(scorecard.score(scorecard.measure_cells(Study())))
    assert commands and not [line for line in commands if "cifar100" in line]


def test_the_papers_table_6_agrees_with_itself():
    for benchmark, model in paper.widest("two_stage_change_size").cells:
        names = ("calibration_gap", "two_stage_calibration_gap", "two_stage_change")
        direct, two_stage, change = (paper.claim(n, benchmark, model).span[0] for n in names)
        assert two_stage - direct == approx(change, abs=0.11)


@pytest.mark.parametrize("epochs, counts", [(40, True), (39, False)])
def test_a_users_run_fills_in_unless_it_is_scaled_down(tmp_path, epochs, counts):
    shipped = Study().runs()[0].folder
    mine = shutil.copytree(shipped, tmp_path.joinpath(*shipped.parts[-3:]))
    record = files.read_json(mine / "run.json")
    record["spec"]["recipe"]["epochs"] = epochs
    files.write_json(mine / "run.json", record)
    chosen = scorecard.scoring_runs(Study(models=["alexnet"], epochs=epochs, runs_dir=tmp_path))
    assert chosen["cifar100", "alexnet"].folder == (mine if counts else shipped)


@pytest.mark.parametrize(
    "value, low, expected",
    [(2, 1, findings.HOLDS), (2, -1, findings.UNCLEAR), (-1, -3, findings.FAILS)],
)
def test_a_finding_holds_only_with_its_interval(value, low, expected):
    assert findings.between(pd.Series({"value": value, "low": low, "high": 5}), above=0) == expected
