"""A user's own code, splits, seeds and imported tables."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from helpers import audit_table, random_predictions
from subtype_shift.cli import main
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.locations import PROJECT
from subtype_shift.runs import benchmark_of
from subtype_shift.study import Study, controls
from subtype_shift.training import pipeline
from subtype_shift.training.own_parts import OwnNetwork
from subtype_shift.training.user_code import load, source_digest

BLOCKS = re.findall(r"```(py|sh)\n(.*?)```", (PROJECT / "docs/extending.md").read_text(), re.S)
MINE = {"benchmark": "glyphs", "models": "mine:Net", "epochs": 1}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A user's working directory, with the files of docs/extending.md."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SUBTYPE_SHIFT_RUNS", str(tmp_path / "runs"))
    monkeypatch.setattr(sys, "path", sys.path.copy())
    for _, code in BLOCKS:
        if code.startswith("# "):
            Path(code.split()[1]).write_text(code)


def command(verb, *words, **parameters):
    return main([verb, *words, *(w for k, v in parameters.items() for w in ("-p", k, str(v)))])


def trained(**parameters):
    assert command("train", "--device", "cpu", **parameters) == 0
    return Study.from_values(parameters).runs()


def edit(name, old, new):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new))


def test_the_examples_in_the_docs_work():
    for language, code in BLOCKS:
        if language == "sh":
            assert not any(main(shlex.split(line)[1:]) for line in code.splitlines())
        elif not code.startswith("# "):
            exec(code, {})
    first, second = Study(**MINE | {"epochs": 2}, seeds="[0, 1]").runs()
    (changed,) = Study(**MINE | {"epochs": 2}, loss="mine:focal", augmentation="mine:noisy").runs()
    assert len({run.unseen.logits.tobytes() for run in (first, second, changed)}) == 3
    assert first.plain and not changed.plain
    (loop,) = Study(benchmark="glyphs", models="my-loop").runs()
    assert loop.source == "Glyphs (synthetic), imported" and not loop.comparable
    assert sorted(loop.unseen.subtypes) == sorted(first.unseen.subtypes)
    (own,) = Study(manifest="my-split.json", models="mine:Net", epochs=1).runs()
    assert own.record.split.seed == 5 and set(own.seen_subtype_counts) == {2}

    # The exported features give a score the same values as the checkpoint does.
    assert main(["import", "features.parquet", "--benchmark", "copy", "--model", "net"]) == 0
    study = Study(benchmark="copy", models="net", scores="methods:distance")
    ours, theirs = (
        np.sort(s.predictions(run, "test_unseen").scores["methods:distance"])
        for s, run in [(Study(**MINE, scores=study.scores), first), (study, study.runs()[0])]
    )
    table = pd.read_parquet("features.parquet").set_index("split").filter(like="feature_")
    by_hand = np.linalg.norm(table.loc["test_unseen"] - table.loc["train"].mean(), axis=1)
    np.testing.assert_allclose([ours, theirs], [np.sort(by_hand)] * 2, rtol=1e-4)


def test_a_loss_and_an_augmentation_are_what_training_uses():
    Path("parts.py").write_text(
        "def flat(logits, labels): return logits.sum() * 0 + 250\n"
        "def blank(images): return images * 0\n"
    )
    (flat,) = trained(**MINE, loss="parts:flat")
    (blank,) = trained(**MINE | {"epochs": 3}, augmentation="parts:blank")
    assert flat.record.history[0]["train_loss"] == pytest.approx(250)
    assert blank.record.history[-1]["train_loss"] == pytest.approx(np.log(10), abs=0.03)


def test_edited_code_finds_no_run_and_absent_code_is_not_needed(capsys):
    Path("sizes").mkdir()
    Path("sizes/wide.py").write_text("WIDTH = 16\n")
    edit("mine.py", "import torch\n", "import torch\nfrom sizes.wide import WIDTH\n")
    edit("mine.py", "16", "WIDTH")
    edit("mine.py", "784", "49 * WIDTH")
    (run,) = trained(**MINE, scores="methods:distance")
    edit("mine.py", "\n", "  # a remark\r\n")
    assert Study(**MINE).runs() == [run]
    edit("sizes/wide.py", "16", "12")
    assert Study(**MINE).missing() and load("mine:Net")(10)[0].out_channels == 12

    Path("mine.py").write_text("open('imported', 'w')")
    assert main(["runs"]) == 0 and main(["export", str(run.folder), "--out", "t.csv"]) == 0
    assert main(["export", str(run.folder), "--features", "--out", "t.csv"]) == 1
    assert "would run the code of mine:Net" in capsys.readouterr().err
    assert not Path("imported").exists()
    Path("mine.py").unlink(), Path("methods.py").unlink()
    study = Study(**MINE, scores="methods:distance")
    assert "methods:distance" in study.predictions(*study.runs(), "test_seen").scores


POOLED = (
    "from torch import nn\n"
    "def net(n):\n"
    "    {inside}\n"
    "    pooling = nn.AdaptiveAvgPool2d(2), nn.Flatten()\n"
    "    return nn.Sequential(*pooling, nn.Linear(12, WIDTH), nn.Linear(WIDTH, n))\n"
)
EXTENDING = "import sys; sys.path.insert(0, 'vendor'); from {} import WIDTH"


def width_of(run):
    return (run.record.parameter_count - 10) // 23


@pytest.mark.parametrize("place", ["top", "inside"])
def test_a_network_that_extends_the_path_is_found_by_another_process(place):
    Path("vendor").mkdir()
    (blocks := Path(f"vendor/blocks_{place}.py")).write_text("WIDTH = 3")
    lines = {"top": "", "inside": "pass", place: EXTENDING.format(blocks.stem)}
    Path(f"{place}.py").write_text(f"{lines['top']}\n{POOLED.format(**lines)}")
    parameters = MINE | {"models": f"{place}:net"}
    (run,) = trained(**parameters)
    code = f"from subtype_shift.study import Study; print(Study(**{parameters}).runs()[0].folder)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == str(
        run.folder
    )
    if place == "top":
        blocks.write_text("WIDTH = 3; RATE = 0.5")
        assert Study(**parameters).missing()


@pytest.mark.parametrize("older", [False, True])
def test_a_width_that_is_read_from_a_file_tells_runs_apart(capsys, older):
    top = "import json\nopen('imported', 'w')\nWIDTH = json.load(open('config.json'))['width']\n"
    Path("wide.py").write_text(top + POOLED.format(inside="pass"))
    Path("config.json").write_text('{"width": 3}')
    parameters = MINE | {"models": "wide:net", "subtype_loss": 1}  # it trains with 40 outputs
    with pytest.MonkeyPatch.context() as patch:
        if older:  # its record has no shapes, but its checkpoint does
            patch.setattr(pipeline, "network_of", lambda *_: None)
        (narrow,) = trained(**parameters)
    assert "reusing" not in capsys.readouterr().err
    edit("config.json", "3", "5")
    assert Study(**parameters).missing() and "other shapes" in capsys.readouterr().err
    with pytest.raises(SubtypeShiftError, match="other shapes"):
        Study(**parameters).features(narrow)
    (wide,) = trained(**parameters)
    counts = [run.record.parameter_count for run in (narrow, wide)]
    assert counts == [13 * width + (width + 1) * 40 for width in (3, 5)]

    Path("config.json").write_text('{"width": 3, "remark": "as it was"}')
    assert trained(**parameters) == [narrow]
    assert f"reusing {narrow.folder}" in capsys.readouterr().err
    Path("imported").unlink()
    assert main(["runs"]) == main(["export", str(wide.folder), "--out", "t.csv"]) == 0
    assert not Path("imported").exists()
    Path("wide.py").unlink()
    with pytest.raises(SubtypeShiftError, match="versions of code that is not here"):
        Study(**parameters).runs()


def test_only_train_imports_a_network_that_shows_no_sign_of_reading_settings(monkeypatch):
    top = "import pathlib, sys\npathlib.Path('imported').touch()\n"
    Path("plain.py").write_text(top + POOLED.format(inside="WIDTH = sys.chosen_width"))
    parameters = MINE | {"models": "plain:net"}
    monkeypatch.setattr(sys, "chosen_width", 3, raising=False)
    (run,) = trained(**parameters)
    Path("imported").unlink(), sys.modules.pop("plain")
    assert Study(**parameters).runs() == [run] and not Path("imported").exists()
    sys.chosen_width = 5
    assert [width_of(run), width_of(*trained(**parameters))] == [3, 5]


def test_a_digest_follows_relative_imports_but_not_unrelated_files():
    Path("pack").mkdir()
    for name, code in {"__init__": "", "a": "from . import b", "b": "x = 1", "c": ""}.items():
        Path(f"pack/{name}.py").write_text(code)
    digests = [source_digest("pack.a:x")]
    for name in ("c", "b", "__init__"):
        Path(f"pack/{name}.py").write_text("x = 2")
        digests.append(source_digest("pack.a:x"))
    assert digests[0] == digests[1] and len(set(digests)) == 3


@pytest.mark.parametrize("changes", [{"protocol": "two_stage"}, {"subtype_loss": 1}, {}])
def test_any_network_reloads_from_its_checkpoint(changes):
    Path("odd.py").write_text(
        "import torch\n"
        "class Net(torch.nn.Module):\n"
        "    def __init__(self, classes):\n"
        "        super().__init__()\n"
        "        self.conv = self.tied = torch.nn.Conv2d(3, 4, 8, 8)\n"
        "        self.centres = torch.nn.Parameter(torch.randn(64, classes))\n"
        "    def forward(self, x): return self.conv(x).view(len(x), -1) @ self.centres\n"
    )
    parameters = MINE | changes | {"models": "odd:Net"}
    logits = (run := trained(**parameters)[0]).unseen.logits
    (run.folder / "run.json").unlink()
    assert logits.shape[1] == 10 and np.array_equal(trained(**parameters)[0].unseen.logits, logits)


@pytest.mark.parametrize(
    "name, code, message",
    [
        ("models", "import no_such_module", "No module named 'no_such_module'"),
        ("models", "def f(:", "SyntaxError"),
        ("models", "g = 1", "has no attribute 'f'"),
        ("models", "f = 1", "a function or a class"),
        ("models", "def f(): pass", "number of classes.*0 positional"),
        ("models", "f = lambda n: n", "returned a int"),
        ("models", "f = lambda n: nn.Conv2d(3, n, 32)", r"shape \(4, 10, 1, 1\), not \(4, 10\)"),
        ("models", "f = lambda n: nn.Sequential(Net(n), nn.Softmax(1))", "Remove its softmax"),
        ("loss", "f = nn.CrossEntropyLoss(reduction='none')", r"shape \(4,\), not \(\)"),
        ("loss", "f = lambda x, y: x.sum().detach()", "does not require grad"),
        ("augmentation", "f = lambda x: x[:, 0]", "same shape"),
        ("calibrators", "f = lambda val: val", "not callable"),
        ("calibrators", "f = lambda val: lambda p: p.logits", "returned a ndarray"),
        ("scores", "f = lambda x: x", "not callable"),
        ("scores", "f = lambda: 0", "0 positional"),
        ("scores", "f = lambda x, y: lambda rows: rows", r"shape \(1000, 64\)"),
        ("scores", "def f(x, y):\n  return 1 / 0", r"ZeroDivisionError.*bad.py, line 4"),
    ],
)
def test_bad_code_is_refused_by_name_before_training(capsys, name, code, message):
    Path("bad.py").write_text(f"from torch import nn\nfrom mine import Net\n{code}")
    assert command("train", **MINE | {name: "bad:f"}) == 1
    assert re.search(f"error: bad:f .*{message}", capsys.readouterr().err)
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    "parameters, message",
    [
        ({"models": "nowhere:Net"}, "no module nowhere"),
        ({"models": "mine.py:Net"}, "not an import path"),
        ({"loss": "focal"}, "not an import path"),
        ({"loss": "mine:focal", "label_smoothing": 0.1}, "cannot go with loss"),
        ({"models": "resnet18.a1_in1k", "augmentation": "mine:noisy"}, "fine_tuned"),
        ({"seeds": "0,1", "seed": 4}, "disagrees with seeds"),
        ({"seeds": "0,x"}, "Bad parameter seeds"),
        ({"seen": "nosuch"}, "Unknown subtype 'nosuch'"),
        ({"seen": "a", "seen_per_supertype": 2}, "cannot go with seen_per"),
        ({"manifest": "mine.py"}, "mine.py is damaged"),
        ({"leave_out": "mine.py"}, "leave_out is for datasets of image files"),
    ],
)
def test_bad_parameters_name_the_cause(capsys, parameters, message):
    assert command("train", **MINE | parameters) == 1 and message in capsys.readouterr().err


def test_a_calibrator_cannot_change_a_runs_predictions():
    Path("rude.py").write_text("def f(val):\n  val.logits[:] = 0\n  return lambda split: split")
    val = random_predictions(0)
    Study(calibrators="rude:f").own_calibrators()["rude:f"](val)(val)
    np.testing.assert_array_equal(val.logits, random_predictions(0).logits)


@pytest.mark.parametrize("typed", ["3,1", "[3, 1]", '["3", "1"]', "3 1", [3, 1]])
def test_lists_of_seeds(typed):
    study = Study(seeds=typed, split_seeds=typed, models='["alexnet", "mine:Net"]')
    assert study.models == ("alexnet", "mine:Net")
    assert [(s.split_seed, s.seed) for s in study.repeats] == [(3, 3), (3, 1), (1, 3), (1, 1)]
    assert len(study.varied(seed=9).repeats) == 2 and study.varied(seeds=[7]).seed == 7
    for control in controls.CONTROLS.values():
        assert all(len(variant.repeats) == 1 for variant in control(study))


def test_a_grid_of_local_jobs_runs_own_code_on_every_split(tiny_study, tmp_path):
    Path("pooled.py").write_text(
        "from torch import nn\n"
        "net = lambda n: nn.Sequential(nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(12, n))"
    )
    study = tiny_study.varied(models="pooled:net", epochs=1, split_seeds=[4, 5])
    Path("p.yml").write_text(study.model_dump_json())
    assert command("train", "-f", "p.yml", "-p", "split_seed", "4", "--executor", "local") == 0
    assert len(study.finished()) == 1 and command("train", "-f", "p.yml") == 0
    assert [run.record.split.seed for run in study.runs()] == [4, 5]
    image, label = study.torch_dataset("test_seen")[-1]
    assert image.shape == (3, 64, 64) and image.dtype == torch.float32 and label == 16


def imported(table, *options, benchmark="Pets", model="Net"):
    table.to_csv("table.csv", index=False)
    return main(["import", "table.csv", "--benchmark", benchmark, "--model", model, *options])


@pytest.mark.parametrize("name", ["../../Up", "<b>A: $b</b> | *c*", "google/BERT", "2024", "cache"])
def test_any_name_can_be_imported_and_found(name, tmp_path):
    model = name.replace("../../", "")
    assert imported(audit_table(), "--seed", "2", benchmark=name, model=model) == 0
    study = Study(benchmark=name, models=model, seed=2)
    (run,) = study.runs()
    assert (run.title, run.source, benchmark_of(run).title) == (model, f"{name}, imported", name)
    assert run.folder.parents[1] == tmp_path / "runs/imported" and not run.has_images
    assert run.seen_subtype_counts.to_dict() == {"cat": 3, "dog": 3, "fish": 3}
    assert set(run.unseen.subtypes) == set(audit_table().query("split == 'test_unseen'").subtype)
    others = [study.varied(seed=0), study.varied(label_smoothing=0.1), *controls.repeats(study)]
    assert not controls.finished(others)


def test_what_an_imported_run_cannot_do(capsys):
    assert imported(audit_table()) == 0
    study = Study(benchmark="pets", models="net", scores="methods:distance")
    for attempt, message in {
        study.sweeps: "needs images",
        study.varied(models="nte").runs: "Unknown model 'nte'.*'net'",
        lambda: study.varied(benchmark="pest"): "Did you mean 'pets'",
        lambda: study.predictions(*study.runs(), "test_seen"): "feature_<name>.*import TABLE",
    }.items():
        with pytest.raises(SubtypeShiftError, match=message):
            attempt()
    assert command("train", benchmark="pets", models="net") == 0
    assert re.search(r"pets +net +imported +0/0", capsys.readouterr().out)
    for options, message in [
        ({}, "--replace"),
        ({"model": "a,b"}, "as a list"),
        ({"benchmark": "cifar100", "model": "ResNet18"}, "that `train` makes"),
    ]:
        assert imported(audit_table(), **options) == 1 and message in capsys.readouterr().err


def fold_tables(names):
    """A fold's name is also its skill. Each holds out subtypes that the next one has seen."""
    tables = [audit_table(skill=name).assign(fold=name) for name in names]
    return [
        table.assign(
            subtype=table["label"]
            + ((table["subtype"].str[-1].astype(int) + 2 * place) % 5).astype(str)
        )
        for place, table in enumerate(tables)
    ]


def test_a_fold_column_of_another_kind_does_not_make_cross_validation_runs():
    assert imported(audit_table().assign(fold=lambda rows: rows.index % 3)) == 0
    study = Study(benchmark="Pets", models="Net")
    assert study.finished() and study.varied(stand_in_fold=0).missing()


@pytest.mark.parametrize(
    "first", ["weights=None, **options", "pretrained=False, **options", "depth=1, num_classes=2"]
)
def test_a_librarys_builder_gets_the_class_count_by_name(first):
    Path("zoo.py").write_text(
        "from torch import nn\n"
        f"def net({first}):\n"
        "    count = locals().get('options', locals())['num_classes']\n"
        "    return nn.Sequential(nn.Flatten(), nn.LazyLinear(count))"
    )
    assert OwnNetwork("zoo:net", None, 7, 32)(torch.zeros(2, 3, 32, 32)).shape == (2, 7)


def test_imported_folds_give_remedies_and_a_monitor(capsys):
    names = {"benchmark": "Pets", "models": "Net", "resamples": 20}
    assert imported(audit_table()) == 0
    assert command("monitor", "fit", "--out=m.json", **names) == 0
    assert "import TABLE --benchmark pets --model net  # TABLE has" in capsys.readouterr().out
    assert imported(pd.concat(fold_tables([2, 3, 4]))) == 0
    assert command("monitor", "fit", "--out=m.json", **names) == 0
    assert command("remedies", **names) == 0
    assert re.search(r"Held-out temperature +\d", capsys.readouterr().out)


def test_folds_become_cross_validation_runs():
    folds = fold_tables([1, 2, 3, 10])
    assert imported(pd.concat(folds)) == 0
    study = Study(benchmark="Pets", models="Net")
    runs = controls.finished(study.varied(stand_in_fold=fold) for fold in range(5))
    accuracies = [run.seen.correct.mean() for run in runs]
    assert len(set(accuracies)) == 4 and accuracies == sorted(accuracies) and study.missing()
    assert imported(pd.concat(folds[:2]), "--replace") == 0
    assert study.varied(stand_in_fold=2).missing()
