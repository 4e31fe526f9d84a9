"""The scripts in examples/, on miniature datasets, and the runs and estimates that they shipped."""

import json
import shutil
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from helpers import audit_table
from subtype_shift import SubtypeShiftError, files
from subtype_shift.analysis.gaps import compare
from subtype_shift.cli import main
from subtype_shift.locations import PROJECT, SHIPPED_RESULTS
from subtype_shift.runs import store
from subtype_shift.study import Study
from subtype_shift.study.shipped import read_result
from test_notebooks import shown

DOMAINS = ["banking", "travel", "work"]


@pytest.fixture(autouse=True)
def scripts_and_store(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(PROJECT / "examples")
    monkeypatch.setenv("SUBTYPE_SHIFT_RUNS", str(tmp_path / "runs"))


@pytest.fixture
def clinc_folder(tmp_path):
    """Only an intent's own word tells its domain, so an unseen intent can only be guessed."""
    domains = {domain: [f"{domain}{n}" for n in range(15)] for domain in DOMAINS}
    intents = [intent for names in domains.values() for intent in names]
    pools = {
        pool: [[f"{intent} {pool} {n}", intent] for intent in intents for n in range(count)]
        for pool, count in {"train": 7, "val": 1, "test": 2}.items()
    }
    pools["train"] += pools["test"][:1]
    for name, content in {"data_full": pools, "domains": domains}.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(content))
    return tmp_path


def test_clinc150_imports_a_run_and_folds_that_never_meet_its_unseen_intents(clinc_folder):
    script = import_module("clinc150")
    options = ["--data", str(clinc_folder), "--models", "TF-IDF", "--split-seed", "4"]
    script.main(options)
    study = Study(benchmark="clinc150", models=["tf-idf"], split_seed=4)
    (run,), folds = study.runs(), study.folds()
    assert set(run.seen_subtype_counts) == {9} and len(set(run.unseen.subtypes)) == 18
    assert run.seen.correct.all() and run.unseen.correct.mean() == approx(1 / 3)
    held_out = [name for fold in folds for name in set(fold.unseen.subtypes)]
    assert sorted(held_out) == sorted(set(run.seen.subtypes))
    assert (
        not script.read_sentences(clinc_folder)
        .query("pool == 'train'")
        .text.str.contains("test")
        .any()
    )
    with pytest.raises(SystemExit, match="1"):  # the run is there already
        script.main(options)
    with pytest.raises(SystemExit, match=r"no file data_full\.json"):
        script.main(["--data", str(clinc_folder / "absent")])


def test_an_embedding_is_the_mean_of_a_sentences_tokens_without_padding(tmp_path, monkeypatch):
    transformers, script = pytest.importorskip("transformers"), import_module("clinc150")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "pay", "my", "bill"]
    tokenizer = transformers.BertTokenizer({word: n for n, word in enumerate(words)})
    sizes = {"hidden_size": 12, "intermediate_size": 8, "num_hidden_layers": 1}
    encoder = transformers.BertModel(transformers.BertConfig(vocab_size=8, **sizes)).eval()
    for part in (tokenizer, encoder):
        part.save_pretrained(tmp_path)
    monkeypatch.setattr(script, "ENCODER", str(tmp_path))
    texts = ["pay my bill", "bill", "my bill"]
    _, found = script.model_and_inputs("MiniLM", pd.DataFrame({"text": texts}))
    for text, vector in zip(texts, found, strict=True):
        states = encoder(**tokenizer(text, return_tensors="pt")).last_hidden_state
        mean = states[0].detach().numpy().mean(axis=0)
        assert vector == approx(mean / np.linalg.norm(mean), abs=1e-5)


def test_nsl_kdd_takes_the_test_files_new_types_as_unseen(tmp_path):
    script, generator = import_module("nsl_kdd"), np.random.default_rng(0)
    seen = {"normal": 0, "back": 10, "smurf": 10, "nmap": 20, "satan": 20}
    unseen = {"apache2": 10, "mscan": 0}  # the second looks like normal traffic
    for name, types in {script.TRAIN_FILE: seen, script.TEST_FILE: seen | unseen}.items():
        rows = [
            [level, "tcp", "http", "SF", *generator.integers(2, size=37), kind, 21]
            for kind, level in types.items()
            for _ in range(60)
        ]
        pd.DataFrame(rows).to_csv(tmp_path / name, header=False, index=False)
    script.main(["--data", str(tmp_path)])
    study = Study(benchmark="nsl-kdd", models=["boosting"])
    (run,), folds = study.runs(), study.folds()
    assert not run.shipped and len(run.predictions("seen_val")) == 60 and run.seen.correct.all()
    assert pd.Series(run.unseen.correct).groupby(run.unseen.subtypes).mean().to_dict() == {
        "apache2": 1,
        "mscan": 0,
    }
    held_out = {name for fold in folds for name in fold.unseen.subtypes}
    assert held_out == seen.keys() - {"normal"}


def test_a_copied_script_can_have_two_classes():
    inputs = np.random.default_rng(0).normal(size=(40, 2))
    labels = np.where(inputs[:, 0] > 0, "spam", "ham")
    rows = pd.DataFrame({"split": ["train", "test_seen"] * 20, "label": labels, "subtype": labels})
    found = import_module("train_and_import").outputs_table(LogisticRegression(), inputs, rows)
    expected = LogisticRegression().fit(inputs[::2], labels[::2]).predict_proba(inputs[1::2])
    assert softmax(found[["logit_ham", "logit_spam"]].to_numpy(), axis=1) == approx(expected)


def test_the_sweep_keeps_its_budget_and_its_unseen_intents(clinc_folder, monkeypatch):
    script, trained_on = import_module("diversity_law"), []
    outputs_table = script.outputs_table

    def recording(estimator, inputs, rows):
        trained_on.append(rows)
        return outputs_table(estimator, inputs, rows)

    changes = {"outputs_table": recording, "BUDGET": 6, "MOST_SEEN": 4, "FORECAST_SEEN": [3]}
    for name, value in changes.items():
        monkeypatch.setattr(script, name, value)
    out = clinc_folder / "new/law.json"
    script.main(
        ["--data", str(clinc_folder), "--models", "TF-IDF", "--splits", "1", "--out", str(out)]
    )
    before, unseen = set(), set(trained_on[0].query("split == 'test_unseen'").subtype)
    for k, rows in enumerate(trained_on[:4], 1):
        train = rows.query("split == 'train'")
        assert (
            train.groupby("label").subtype.agg(["size", "nunique"]).values.tolist() == [[6, k]] * 3
        )
        assert before < (before := set(train.subtype)) and not before & unseen
        assert set(rows.query("split == 'test_unseen'").subtype) == unseen
    found = files.read_json(out)
    assert found["sweep"]["accuracy"] == approx([2 / 3] * 4, abs=1e-5)
    forecast = pd.DataFrame(found["forecasts"]).set_index("metric").loc["accuracy"]
    assert forecast[["raw", "value", "truth"]].tolist() == approx(
        [2 / 3, (2 / 3) ** 1.5, 2 / 3], abs=1e-5
    )
    assert [set(found[name]["split_seed"]) for name in ("forecasts", "confirmation")] == [{0}, {1}]


def test_the_shipped_estimates_agree_with_the_shipped_runs():
    forecasts = read_result("clinc150-diversity", "forecasts")
    truth = forecasts.query("n == 9 and split_seed == 0").set_index(["model", "metric"])["truth"]
    for run in Study(benchmark="CLINC150", models="tf-idf,minilm").runs():
        gaps = compare(run.seen, run.unseen, resamples=0)["value"]["gaps"]
        expected = truth.sort_index()[run.title]
        assert run.shipped and gaps[expected.index].tolist() == approx(expected.tolist(), abs=2e-3)


def test_rq1_reads_a_shipped_imported_run():
    text = shown("rq1_calibration", Study(benchmark="nsl-kdd", models="boosting", resamples=20))
    assert "On NSL-KDD, imported, the accuracy gap is 39.8 points" in text


def test_an_import_hides_the_shipped_run_of_its_name_and_never_removes_it(tmp_path, monkeypatch):
    shipped = tmp_path / "shipped"
    shutil.copytree(SHIPPED_RESULTS / "imported/clinc150", shipped / "imported/clinc150")
    monkeypatch.setattr(store, "SHIPPED_RESULTS", shipped)
    study, before = Study(benchmark="clinc150", models=["tf-idf"]), sorted(shipped.rglob("*"))
    assert len(study.folds()) == 3
    audit_table().query("split != 'seen_val'").to_csv(table := tmp_path / "table.csv", index=False)
    command = ["import", str(table), "--benchmark", "clinc150", "--model", "tf-idf"]
    assert main(command) == main([*command, "--replace"]) == 0
    (run,) = study.runs()
    assert run.store == study.store and not study.folds()
    assert sorted(shipped.rglob("*")) == before and len(study.varied(models="minilm").folds()) == 3
    assert set(run.seen_subtype_counts) == {3}
    with pytest.raises(SubtypeShiftError, match="imported without outputs on seen_val"):
        run.predictions("seen_val")
