import re

import pytest

from subtype_shift.errors import SubtypeShiftError
from subtype_shift.locations import PROJECT
from subtype_shift.study import Study
from subtype_shift.study.parameters import notebook_study, read_parameter_file

CLEAN = "models: [alexnet, resnet9]\nlearning_rate: 0.001\nsplit_seed: 10\n"


def read(tmp_path, content):
    (tmp_path / "p.yml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return Study.from_values(read_parameter_file(tmp_path / "p.yml"))


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.upper(),
        CLEAN.replace(" ", "\N{NO-BREAK SPACE}"),
        CLEAN.replace("_", "-"),
        CLEAN.replace("0.001", "1e-3"),
        CLEAN.replace("[alexnet, resnet9]", "AlexNet, resnet9"),
        CLEAN.replace("10", "'10'"),
        CLEAN.replace("10", "010"),
        f"# My study\n---\n{CLEAN}epochs:\ncontrols:\n",
    ],
)
def test_a_file_as_people_type_it(tmp_path, content):
    assert read(tmp_path, content) == Study(
        models=["alexnet", "resnet9"], learning_rate=0.001, split_seed=10
    )


@pytest.mark.parametrize(
    "content, message",
    [
        ("epoch: 3", "Unknown parameter 'epoch'. Did you mean 'epochs'"),
        ("models: resnet-18", "Did you mean 'resnet18'"),
        ("benchmark: cifar10", "Did you mean 'cifar100'"),
        ("controls: ksweep", "controls = 'ksweep'.*k_sweep"),
        ("epochs: yes", "epochs"),
        ("epochs: 2.5", "epochs"),
        ("learning_rate: 0,1", "learning_rate = '0,1'"),
        ("learning_rate: .nan", "learning_rate"),
        ("seen_per_supertype: many", "whole number, 'half'"),
        ("seed: 1\nSeed: 2", "seed more than once"),
        ("seed: [1", "not valid.*line 1"),
        ("seed=1", "name: value"),
        ("", "name: value"),
        ("rank: family", "rank is for inat25"),
        ("image_size: 64", "for image folders, not cifar100"),
        ("benchmark: living17\nimage_size: 100", "32, 64 or 224"),
        ("grid:\n- {seed: 1, Seed: 2}", "seed more than once"),
    ],
)
def test_a_bad_file_names_the_cause(tmp_path, content, message):
    with pytest.raises(SubtypeShiftError, match=message):
        read(tmp_path, content)


def test_a_notebook_notices_what_papermill_injected():
    cells = {"In": ["# Parameters\nmodles = 'alexnet'\n"], "modles": "alexnet", "bins": 10}
    with pytest.raises(SubtypeShiftError, match="Did you mean 'models'"):
        notebook_study(cells)
    assert notebook_study(cells | {"In": []}) == Study(bins=10)


def test_the_shipped_files_are_valid_and_every_parameter_is_documented():
    studies = {
        p.stem: Study.from_values(read_parameter_file(p)) for p in PROJECT.glob("params/*.yml")
    }
    assert studies["cifar100"] == Study()
    documented = re.findall(r"^\| `(\w+)` \|", (PROJECT / "docs/parameters.md").read_text(), re.M)
    assert set(Study.model_fields) <= set(documented)
