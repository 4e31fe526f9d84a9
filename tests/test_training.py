import signal

import numpy as np
import pytest
import timm
import torch
from pytest import approx

from subtype_shift.analysis.calibrators import Temperature
from subtype_shift.analysis.gaps import split_metrics
from subtype_shift.data.benchmarks import BENCHMARKS
from subtype_shift.data.catalog import Catalog
from subtype_shift.data.stored_rows import StoredRows
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.jobs import work
from subtype_shift.predictions import SPLITS
from subtype_shift.runs.recipes import HEAD_RECIPE, SMALL
from subtype_shift.specs import RunSpec
from subtype_shift.training import checkpoints, loop, protocols
from subtype_shift.training.checkpoints import load_checkpoint
from subtype_shift.training.feeding import Labelled
from subtype_shift.training.linear_probe import linear_probe
from subtype_shift.training.machine import Machine

DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")),
]


def train(study, device="cpu", **changes):
    study = study.varied(**changes)
    (run,) = work.train(study, Machine(device))
    return run


def assert_same(first, second, splits=SPLITS):
    for split in splits:
        ours, theirs = first.predictions(split), second.predictions(split)
        np.testing.assert_array_equal(ours.logits, theirs.logits)
        np.testing.assert_array_equal(ours.scores["mahalanobis"], theirs.scores["mahalanobis"])


@pytest.mark.parametrize("device", DEVICES)
def test_it_learns_and_keeps_the_best_epoch(study, device):
    run = train(study, device, epochs=12)
    accuracies = [epoch["val_accuracy"] for epoch in run.record.history]
    assert split_metrics(run.seen)["accuracy"] > 0.6
    assert split_metrics(run.predictions("seen_val"))["accuracy"] == approx(max(accuracies))
    assert run.seen.subtypes.tolist() == run.manifest.rows("test_seen")["subtype"].tolist()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "changes, epochs_before_kill",
    [
        ({}, 2),
        ({"models": "alexnet", "epochs": 2}, 1),
        ({"models": "resnet9_fast", "epochs": 2}, 1),
        ({"protocol": "two_stage"}, 7),
    ],
)
def test_a_resumed_run_is_the_same_run(
    study, tmp_path, monkeypatch, device, changes, epochs_before_kill
):
    whole = train(study, device, runs_dir=tmp_path / "whole", **changes)
    run_epoch, calls = loop.Trainer.run_epoch, []

    def killed_once(*arguments):
        calls.append(run_epoch(*arguments))
        if len(calls) == epochs_before_kill + 1:
            raise KeyboardInterrupt
        return calls[-1]

    monkeypatch.setattr(loop.Trainer, "run_epoch", killed_once)
    with pytest.raises(KeyboardInterrupt):
        train(study, device, runs_dir=tmp_path / "killed", **changes)
    assert study.varied(runs_dir=tmp_path / "killed", **changes).missing()
    assert_same(train(study, device, runs_dir=tmp_path / "killed", **changes), whole)
    assert len(calls) == len(whole.record.first_stage + whole.record.history) + 1


def saved_epochs(monkeypatch):
    """The epochs of each checkpoint that is written for resuming."""
    save, epochs = checkpoints.save_checkpoint, []

    def recording(path, groups, notes):
        save(path, groups, notes)
        epochs.append(len(notes["history"]))

    monkeypatch.setattr(checkpoints, "save_checkpoint", recording)
    return epochs


def in_fourth_epoch(monkeypatch, action):
    rate, actions = loop.learning_rate, [action]

    def acting(recipe, progress):
        if progress * recipe.epochs > 3.5 and actions:
            actions.pop()()
        return rate(recipe, progress)

    monkeypatch.setattr(loop, "learning_rate", acting)


@pytest.fixture
def handlers():
    """Python's own, whatever the tests were started with."""
    usual = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: signal.SIG_DFL}
    before = {number: signal.signal(number, handler) for number, handler in usual.items()}
    yield usual
    for number, handler in before.items():
        signal.signal(number, handler)


@pytest.mark.parametrize("seconds, expected", [(3600, [1, 4]), (0, [1, 2, 3, 4])])
def test_checkpoints_go_by_the_clock(study, tmp_path, monkeypatch, seconds, expected):
    monkeypatch.setattr(checkpoints, "SAVE_SECONDS", seconds)
    epochs = saved_epochs(monkeypatch)
    train(study, runs_dir=tmp_path / "new")
    assert epochs == expected


@pytest.mark.parametrize(
    "number, ending", [(signal.SIGINT, KeyboardInterrupt), (signal.SIGTERM, SystemExit)]
)
def test_a_signal_saves_the_last_whole_epoch(
    study, tmp_path, monkeypatch, handlers, number, ending
):
    def twice():
        try:
            signal.raise_signal(number)
        finally:
            signal.raise_signal(number)

    epochs = saved_epochs(monkeypatch)
    in_fourth_epoch(monkeypatch, twice)
    with pytest.raises(ending) as stopped:
        train(study, runs_dir=tmp_path / "new")
    assert epochs[-1] == 3 and stopped.value.__context__ is None
    assert signal.getsignal(number) == handlers[number]
    assert_same(train(study, runs_dir=tmp_path / "new"), study.runs()[0])


def test_after_a_signal_that_is_let_pass_every_epoch_is_saved(study, monkeypatch, handlers):
    signal.signal(signal.SIGTERM, lambda *_: None)  # as submitit does
    monkeypatch.setattr(checkpoints, "SAVE_SECONDS", 3600)
    epochs = saved_epochs(monkeypatch)
    in_fourth_epoch(monkeypatch, lambda: signal.raise_signal(signal.SIGTERM))
    train(study, epochs=6)
    assert epochs == [1, 4, 5, 6]


@pytest.mark.parametrize("protocol", ["direct", "two_stage"])
def test_no_test_image_or_unseen_subtype_reaches_what_is_fitted(
    study, catalog, tmp_path, monkeypatch, protocol
):
    first = train(study, protocol=protocol)
    used = first.manifest.table.query("split in ['train', 'seen_val']")["source"]
    pixels = np.where(
        catalog.table["source"].isin(used).to_numpy()[:, None, None, None], catalog.pixels, 0
    )
    blanked = BENCHMARKS["glyphs"]._replace(catalog=lambda _: Catalog(catalog.table, pixels))
    monkeypatch.setitem(BENCHMARKS, "glyphs", blanked)
    second = train(study, protocol=protocol, runs_dir=tmp_path / "other")
    assert_same(first, second, SPLITS[:2])
    temperatures = {Temperature.fit(r.predictions("seen_val")).value for r in (first, second)}
    assert len(temperatures) == 1 and not np.array_equal(first.unseen.logits, second.unseen.logits)


def test_the_second_stage_moves_only_the_head(study, monkeypatch):
    fit_head, before = protocols.fit_head, {}

    def recording(model, *arguments):
        before.update({name: value.clone() for name, value in model.state_dict().items()})
        return fit_head(model, *arguments)

    monkeypatch.setattr(protocols, "fit_head", recording)
    run = train(study, protocol="two_stage")
    after = load_checkpoint(run.folder / protocols.CHECKPOINT_FILE)[0]["model"]
    assert (len(before["head.bias"]), len(after["head.bias"])) == (30, 10)
    assert any("running_mean" in name for name in before)
    assert all(torch.equal(before[name], after[name]) for name in before if "head" not in name)
    # The head was trained on rescaled features, and must mean the same on the raw ones.
    selected = run.record.history[run.record.selected_epoch - 1]
    assert split_metrics(run.predictions("seen_val"))["nll"] == approx(selected["val_loss"], 1e-3)


def test_a_reloaded_model_keeps_its_enlargement(study, monkeypatch):
    monkeypatch.setitem(SMALL, "resnet9", SMALL["resnet9"].model_copy(update={"final_size": 40}))
    run = train(study, models="resnet9", epochs=1)
    logits = run.seen.logits
    (run.folder / "run.json").unlink()
    again = train(study, models="resnet9", epochs=1)
    np.testing.assert_array_equal(again.seen.logits, logits)
    assert again.record.input_size == 40
    assert [SMALL["resnet18"].input_size(epoch) for epoch in (1, 19, 20, 24)] == [
        None,
        None,
        48,
        48,
    ]


class ProxyRefused(Exception):
    """Like httpx's ProxyError, it is not an OSError."""


def test_a_backbone_that_cannot_be_fetched(study, monkeypatch):
    def offline(*arguments, **options):
        raise ProxyRefused("403 Forbidden")

    monkeypatch.setattr(timm, "create_model", offline)
    with pytest.raises(
        SubtypeShiftError, match=r"Could not fetch timm/resnet18\.a1_in1k.*403.*proxy"
    ):
        train(study, models="resnet18.a1_in1k")


def test_divergence_names_the_next_step_and_leaves_no_run(study):
    with pytest.raises(SubtypeShiftError, match=r"diverged in epoch 1.*Lower learning_rate"):
        train(study, learning_rate=1e6)
    assert study.varied(learning_rate=1e6).missing()


def test_of_equal_epochs_the_latest_is_selected():
    history = [{"epoch": e, "val_accuracy": a} for e, a in enumerate([0.5, 0.7, 0.7, 0.6], 1)]
    assert loop.selected_epoch(history) == 3


def test_a_head_on_a_few_images_does_not_stop_short(tmp_path):
    generator, labels = np.random.default_rng(0), np.arange(2000) % 4
    features = generator.normal(size=(2000, 512)) + 0.3 * generator.normal(size=(4, 512))[labels]
    features.astype(np.float32).tofile(tmp_path / "features")
    stored = StoredRows.of({tmp_path / "features": 2000}, (512,), np.float32)
    few, val = (Labelled(stored[s], torch.tensor(labels[s])) for s in np.s_[:100, 100:])
    spec = RunSpec(model="head", recipe=HEAD_RECIPE)
    last = linear_probe(few, val, spec, tmp_path / "resume")[1][-1]
    assert last["val_accuracy"] > 0.98 and last["val_confidence"] > 0.9
