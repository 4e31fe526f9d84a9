import json
import subprocess
import sys

import pytest
from pytest import approx

from subtype_shift.cli import main


def test_runs_as_json(shared_study, capsys):
    assert main(["runs", "--json", "--runs-dir", str(shared_study.store)]) == 0
    runs = json.loads(capsys.readouterr().out, parse_constant=pytest.fail)
    assert [run["synthetic"] for run in runs] == [not run["shipped"] for run in runs]
    assert [(r["model"], r["protocol"]) for r in runs[:2]] == [
        ("alexnet", "direct"),
        ("resnet18", "direct"),
    ]
    for run in runs:
        seen, unseen = run["test_seen"], run["test_unseen"]
        assert {"accuracy", "confidence", "ece", "nll", "brier", "auroc", "aurc"} <= seen.keys()
        assert {"benchmark", "seed", "split_seed", "epochs", "hardware"} <= run.keys()
        assert 0 < seen["accuracy"] <= 1
        assert run["gaps"] == approx(
            {
                "accuracy": seen["accuracy"] - unseen["accuracy"],
                "confidence": seen["confidence"] - unseen["confidence"],
                "calibration": unseen["ece"] - seen["ece"],
            }
        )


def test_split_writes_a_manifest(tmp_path):
    assert main(["split", "glyphs", "--out", str(tmp_path), "--seen-per-supertype", "2"]) == 0
    manifest = json.loads((tmp_path / "split_manifest.json").read_text())
    assert (len(manifest["seen_subtypes"]), len(manifest["unseen_subtypes"])) == (20, 40)


def test_train_runs_the_controls_and_corrupt_reports(study, tmp_path, capsys):
    (tmp_path / "p.json").write_text(study.varied(controls="uneven").model_dump_json())
    assert main(["train", "-f", str(tmp_path / "p.json")]) == 0
    assert not study.varied(seen_per_supertype="uneven").missing()
    assert main(["corrupt", "-f", str(tmp_path / "p.json")]) == 0
    assert "Small CNN: subtype shift costs" in capsys.readouterr().out


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("train -p epoch 1", "Did you mean 'epochs'"),
        ("train -f nowhere.yml", "Cannot read nowhere.yml"),
        ("train --data nowhere", "nowhere does not exist"),
        ("split glyphs --seen-per-supertype 6", "Impossible split"),
        ("runs --runs-dir nowhere", "not a folder"),
        ("corrupt -p seed 99", "Train with"),
    ],
)
def test_bad_input_is_a_short_error(arguments, message, capsys):
    assert main(arguments.split()) == 1
    error = capsys.readouterr().err
    assert message in error and len(error.splitlines()) <= 3


def test_reading_results_never_loads_torch():
    code = """
import importlib, pkgutil, sys
from subtype_shift import analysis, cli, report
for package in (analysis, report):
    for module in pkgutil.iter_modules(package.__path__, package.__name__ + "."):
        importlib.import_module(module.name)
cli.main(["corrupt"])
print("torch" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("\nFalse\n")


def test_a_reader_that_stops_early_gets_no_error(tmp_path):
    rows = (f"{n % 2},{n % 6}" for n in range(20_000))
    (labels := tmp_path / "labels.csv").write_text("\n".join(["label,subtype", *rows]))
    command = [sys.executable, "-m", "subtype_shift", "folds", labels]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b'"fold",')
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_help_describes_each_command_and_loads_nothing_slow():
    code = """
import atexit, sys
from subtype_shift.cli import main
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
main(["--help"])
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.returncode == 0 and "Train a study's models" in result.stdout
    assert not {"scipy", "matplotlib", "torch", "sklearn"} & set(result.stderr.split())


@pytest.mark.parametrize("command", ["train", "corrupt", "reproduce --out x", "export --out x"])
def test_a_bad_parameter_is_named(command, capsys):
    assert main(f"{command} -p bnis 3".split()) == main(f"{command} -p bins many".split()) == 1
    error = capsys.readouterr().err
    assert "Did you mean 'bins'?" in error and "Bad parameter bins = 'many'" in error
