import shutil

import pytest

from miniatures import own_folders, paint
from subtype_shift.cli import main
from subtype_shift.data.hierarchy import read_hierarchy
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.study import Study
from subtype_shift.study.dataset import Dataset

pytestmark = pytest.mark.usefixtures("own_cache")
HIERARCHY = {"007": "NA", "None": "NA", "café, noir": "Drinks", "tea": "Drinks"}
CLEAN = 'subtype,supertype\n007,NA\nNone,NA\n"café, noir",Drinks\ntea,Drinks\n'
SEMICOLONS = "007;NA\nNone;NA\ncafé, noir;Drinks\ntea;Drinks\n"


def study_of(data, **settings):
    return Study(benchmark="folders", data=data, models=["small_cnn"], image_size=32, **settings)


@pytest.fixture
def nested(tmp_path):
    return own_folders(tmp_path / "nested", HIERARCHY)


def read(tmp_path, content):
    (tmp_path / "h.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_hierarchy(tmp_path / "h.csv", HIERARCHY)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        SEMICOLONS,
        SEMICOLONS.replace(";", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r\n\r\n,\r\n").encode("utf-8-sig"),
        "My classes, by kind\n\n Class ; Family \n" + SEMICOLONS.replace(";", " ; "),
        CLEAN.replace("tea,Drinks", "TEA,drinks"),
        'Supertype,Subtype\nDrinks,tea\nNA,None\nDrinks,"café, noir"\nNA,007\n',
        ";child;kind\n"
        + "".join(f"{n};{line}\n" for n, line in enumerate(SEMICOLONS.splitlines())),
        "subtype;note;supertype\n" + SEMICOLONS.replace(";", ";a note;"),
    ],
)
def test_a_hierarchy_as_people_save_it(tmp_path, content):
    assert read(tmp_path, content) == HIERARCHY


@pytest.mark.parametrize(
    "content, message",
    [
        (CLEAN + "tea,NA\n", "Line 6 puts 'tea' under 'NA'"),
        (CLEAN.replace("None,NA", "None"), "Line 3 needs both"),
        (CLEAN.replace('"', ""), "Line 4 has more fields"),
        (SEMICOLONS.replace(";", ","), "Line 3 does not have two fields"),
        ("a,b\nc,d\n", "No column of it names the class folders"),
    ],
)
def test_a_broken_hierarchy_names_the_line(tmp_path, content, message):
    with pytest.raises(SubtypeShiftError, match=message):
        read(tmp_path, content)


def test_every_layout_gives_the_same_split(nested, tmp_path):
    manifest = Dataset(study_of(nested)).manifest
    assert manifest.table["split"].value_counts().sort_index().tolist() == [4, 8, 40, 28]
    for folder in nested.glob("*/*"):
        shutil.copytree(folder, tmp_path / "flat" / folder.name)
        for number, image in enumerate(folder.iterdir()):
            target = tmp_path / "parted" / ("Train", "val")[number % 2] / folder.relative_to(nested)
            (target / "images").mkdir(parents=True, exist_ok=True)
            shutil.copy(image, target / "images" / f"renamed{number}.PNG")
        shutil.copy(image, target / "a copy.png")
    (tmp_path / "h.csv").write_text(CLEAN)
    for study in (
        study_of(tmp_path / "flat", hierarchy=tmp_path / "h.csv"),
        study_of(tmp_path / "parted"),
    ):
        assert Dataset(study).manifest.digest == manifest.digest

    (tmp_path / "h.csv").write_text("coffee;Drinks\n" + SEMICOLONS.replace("007;NA\n", ""))
    with pytest.raises(SubtypeShiftError, match=r"007: this folder is not in h.csv\n.*coffee: "):
        Dataset(study_of(tmp_path / "flat", hierarchy=tmp_path / "h.csv"))


@pytest.mark.parametrize(
    "damage, message",
    [
        (
            lambda root: shutil.copy(root / "NA/007/0.png", root / "Drinks/tea/x.png"),
            "more than one subtype",
        ),
        (lambda root: paint(root / "NA/loose.png", 0, 0), "in no subtype's folder"),
        (lambda root: (root / "NA/empty").mkdir(), "empty has no images"),
        (lambda root: shutil.rmtree(root / "NA/007"), "'NA' has 1 subtype,.*two or more"),
        (lambda root: shutil.rmtree(root / "NA"), "two or more supertypes"),
    ],
)
def test_folders_that_cannot_be_split(nested, damage, message):
    damage(nested)
    with pytest.raises(SubtypeShiftError, match=message):
        Dataset(study_of(nested))


def test_a_run_is_never_taken_for_one_on_other_images(nested, tmp_path):
    settings = {"epochs": 1, "runs_dir": tmp_path / "runs"}
    (tmp_path / "p.yml").write_text(study_of(nested, **settings).model_dump_json())
    assert main(["train", "-f", str(tmp_path / "p.yml")]) == 0
    moved = nested.rename(tmp_path / "moved")
    assert not study_of(moved, **settings).missing()
    paint(moved / "NA/007/0.png", 5, 5)
    assert study_of(moved, **settings).missing()
