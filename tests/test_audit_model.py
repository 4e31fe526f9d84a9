"""`audit_model`: the loaders and models that people have."""

import copy
from collections import UserDict
from types import SimpleNamespace

import pytest
import torch
from PIL import Image
from pytest import approx
from torch import nn
from torch.utils.data import ConcatDataset, DataLoader, Dataset, TensorDataset, random_split
from torchvision.datasets import ImageFolder

from helpers import audit_table, logits_of
from reading_helpers import content_of
from subtype_shift import SubtypeShiftError, audit, audit_model
from subtype_shift.auditing import models
from subtype_shift.tables import read_table

CLASSES = ["cat", "dog", "fish"]
TABLE = audit_table(CLASSES).drop(columns="subtype")
LOGITS, LABELS = torch.tensor(logits_of(TABLE)), torch.tensor(TABLE["label"].map(CLASSES.index))
ROWS = TABLE.groupby("split").indices


class Model(nn.Module):
    def __init__(self, answer=lambda logits: logits):
        super().__init__()
        self.answer = answer

    def forward(self, input_ids, attention_mask=1):
        return self.answer(input_ids * attention_mask)


def batches(make=lambda inputs, labels: (inputs, labels)):
    return {split: [make(LOGITS[rows], LABELS[rows])] for split, rows in ROWS.items()}


@pytest.fixture
def read(monkeypatch):
    """`audit_model`, stopped at the checked table that it would analyse."""
    monkeypatch.setattr(models, "audit", lambda classes, weights, **a: read_table(a, classes))
    return audit_model


def test_a_model_gives_the_tables_result_and_is_left_as_it_was():
    model = nn.Sequential(nn.Dropout(), nn.Identity())
    model[1].eval()
    loaders = {
        split: DataLoader(TensorDataset(LOGITS[rows], LABELS[rows]), 50, shuffle=True)
        for split, rows in ROWS.items()
    }
    found = audit_model(model, **loaders, classes=CLASSES, head=model[1], weights="balanced")
    assert found.gaps == approx(audit(TABLE, weights="balanced").gaps)
    assert found.to_dict()["novelty"]["mahalanobis"] is not None
    assert [layer.training for layer in model] == [True, False] and not model[1]._forward_pre_hooks


@pytest.mark.parametrize(
    "answer",
    [
        lambda x: (x, x.repeat(1, 4)),
        lambda x: (x.repeat(1, 4), x),
        lambda x: (x.sum(), x),
        lambda x: {"aux": -x, "logits": x},
        lambda x: {"out": x},
        lambda x: SimpleNamespace(logits=x),
    ],
)
def test_the_logits_are_found_in_any_output(read, answer):
    found = read(Model(answer), **batches(), classes=CLASSES)
    assert content_of(found) == content_of(read_table(TABLE))


@pytest.mark.parametrize(
    "make",
    [
        lambda x, y: UserDict(input_ids=-x, attention_mask=-torch.ones(1), labels=y, idx=y),
        lambda x, y: {"image": x, "label": y, "path": ["a.png"] * len(y)},
        lambda x, y: ({"input_ids": x}, y[:, None]),
    ],
)
def test_batches_may_be_dictionaries(read, make):
    found = read(Model(), **batches(make), classes=CLASSES)
    assert content_of(found) == content_of(read_table(TABLE))


def test_bfloat16_batches_and_one_output(read):
    model = nn.Linear(3, 1, bias=False)
    model.weight.data = torch.tensor([[-1.0, 1, 0]])
    found = read(model, **batches(lambda x, y: (x.bfloat16(), (y == 1).float())))
    logits, labels = LOGITS[ROWS["test_seen"]].bfloat16(), LABELS[ROWS["test_seen"]]
    right = (logits[:, 1] > logits[:, 0]) == (labels == 1)
    assert found.splits["test_seen"].correct.sum() == right.sum()


def test_outputs_that_cannot_be_logits_are_refused(read):
    with pytest.raises(SubtypeShiftError, match=r'are probabilities.*outputs="probs"'):
        read(nn.Softmax(1), **batches())
    assert read(nn.Softmax(1), **batches(), outputs="probs").kind == "prob"
    with pytest.raises(SubtypeShiftError, match=r"\[12, 3\] columns"):
        read(Model(lambda x: (x.repeat(1, 4), x)), **batches())


def folder(root, order, names=None):
    """Images from which `Model` gets the right answer, given its classes' order."""
    for name in names or order:
        (root / name).mkdir(parents=True)
        for number in range(4):
            Image.new("L", (1, 1), order.index(name)).save(root / name / f"{number}.png")
    answers = 9 * torch.eye(len(order)) - 1
    return ImageFolder(root, lambda image: answers[image.getpixel((0, 0))[0]])


class Wrapped(Dataset):
    def __init__(self, subset, relabel=int):
        self.subset, self.relabel = subset, relabel

    def __len__(self):
        return len(self.subset)

    def __getitem__(self, index):
        return self.subset[index][0], self.relabel(self.subset[index][1])


def perfect(read, seen, unseen, **options):
    found = read(Model(), DataLoader(seen, 5), DataLoader(unseen, 5), **options)
    return all(split.correct.all() for split in found.splits.values())


@pytest.mark.parametrize("classes", [None, CLASSES, ["Felis", "Canis", "Pisces"]])
def test_labels_are_matched_by_name_through_wrappers(read, tmp_path, classes):
    seen, _ = random_split(folder(tmp_path / "a", CLASSES), [11, 1])
    unseen = folder(tmp_path / "b", CLASSES, CLASSES[1:])
    for wrap in (copy.copy, Wrapped, lambda each: ConcatDataset([each, each])):
        assert perfect(read, wrap(seen), wrap(unseen), classes=classes)
    assert perfect(read, seen, Wrapped(unseen, lambda label: label + 1), classes=classes)
    unseen.target_transform = lambda label: label + 1
    assert perfect(read, seen, unseen, classes=classes)


def test_labels_that_cannot_be_matched_are_refused(read, tmp_path):
    whole, part = folder(tmp_path / "a", CLASSES), folder(tmp_path / "b", CLASSES, CLASSES[1:])
    for seen, unseen, message in [
        (part, part, "no dataset has a folder for each"),
        (whole, ConcatDataset([whole, part]), "label 0 to both 'cat' and 'dog'"),
        (whole, folder(tmp_path / "c", ["cat", "dog", "wolf"]), "test_unseen has the class 'wolf'"),
    ]:
        with pytest.raises(SubtypeShiftError, match=message):
            perfect(read, seen, unseen)
    assert perfect(read, part, part, classes=CLASSES)


def test_numbered_folders_need_the_models_order(read, tmp_path):
    numeric = folder(tmp_path / "a", names := [str(number) for number in range(12)])
    with pytest.raises(SubtypeShiftError, match=r"sorted as text \(0, 1, 10, 11"):
        perfect(read, numeric, numeric)
    assert perfect(read, numeric, numeric, classes=range(12))
    textual = folder(tmp_path / "b", sorted(names))
    assert perfect(read, textual, textual, classes=textual.classes)
