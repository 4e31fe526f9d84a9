import shutil
from pathlib import Path

import pytest
from PIL import Image

from miniatures import own_folders, paint, ppm_folders
from subtype_shift.cli import main
from subtype_shift.data import copies
from subtype_shift.data.hierarchy import read_hierarchy
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.runs.run import list_runs
from subtype_shift.study import Study
from subtype_shift.study.dataset import Dataset

pytestmark = pytest.mark.usefixtures("own_cache")
RELEASED_RUNS = Path(__file__).with_name("released_folder_runs")  # made by release 64e4aba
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


def parted(nested, root, layout, parts):
    """Deal the images of `nested` out to `parts`, at the level that `layout` puts them."""
    for number, image in enumerate(sorted(nested.glob("*/*/*"))):
        supertype, subtype, name = image.parts[-3:]
        folder = root / layout.format(parts[number % len(parts)], supertype, subtype)
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(image, folder / name)
    return root


@pytest.mark.parametrize(
    "layout, parts",
    [
        ("{0}/{1}/{2}", ["training", "testing"]),
        ("{0}/{1}/{2}", ["seg_train", "seg_test"]),
        ("{0}/{1}/{2}", ["Training Set", "Test Set", "val2017"]),
        ("{0}/{1}/{2}", ["train"]),
        ("{1}/{0}/{2}", ["train", "validation"]),
    ],
)
def test_training_and_test_folders_are_pooled(nested, tmp_path, layout, parts):
    root = parted(nested, tmp_path / "parted", layout, parts)
    (root / "annotations").mkdir()
    assert study_of(root).dataset_id == study_of(nested).dataset_id


def test_numbered_classes_that_contain_a_split_word_are_not_pooled(tmp_path):
    hierarchy = {"strain_1": "coli", "strain_2": "coli", "device 1": "pump", "device 2": "pump"}
    manifest = Dataset(study_of(own_folders(tmp_path / "lab", hierarchy))).manifest
    assert {*manifest.seen_subtypes, *manifest.unseen_subtypes} == set(hierarchy)


@pytest.mark.parametrize("parts", [["train", "test", "extra"], ["train", "extra"]])
def test_images_beside_a_training_folder_are_refused_until_left_out(nested, tmp_path, parts):
    root = parted(nested, tmp_path / "parted", "{0}/{1}/{2}", parts)
    with pytest.raises(SubtypeShiftError, match=r"extra/: .* is beside .*train") as error:
        Dataset(study_of(root))
    study = study_of(root, leave_out=str(error.value).split("--leave-out ")[1])
    assert Dataset(study).manifest.supertypes == ["Drinks", "NA"]


def test_a_class_may_be_called_train(tmp_path):
    hierarchy = {"freight_train": "train", "test_car": "train", "train": "toy", "oval": "toy"}
    table = Dataset(study_of(own_folders(tmp_path / "toys", hierarchy, 10))).manifest.table
    assert dict(zip(table["subtype"], table["supertype"], strict=True)) == hierarchy


def test_an_image_saved_again_counts_once(nested):
    for path in list(nested.glob("*/*/*.png")):
        with Image.open(path) as image:
            image.save(path.with_suffix(".bmp"))
            (exif := Image.Exif())[0x0112] = 3
            image.convert("RGBA").rotate(180).save(path.with_stem(f"{path.stem}b"), exif=exif)
    assert len(Dataset(study_of(nested)).manifest.table) == 80

    paint(nested / "NA/007/photo.jpg", 9, 9, (600, 500))
    with Image.open(nested / "NA/007/photo.jpg") as image:
        image.save(nested / "Drinks/tea/photo.png")
    with pytest.raises(SubtypeShiftError, match=r"more than one subtype \(1\)") as error:
        Dataset(study_of(nested))
    study = study_of(nested, leave_out=str(error.value).split("--leave-out ")[1])
    assert len(Dataset(study).manifest.table) == 80


def test_only_new_files_are_decoded_to_find_copies(nested, monkeypatch):
    Dataset(study_of(nested))
    paint(new := nested / "NA/007/0.png", 5, 5)
    opened, open_rgb = [], copies.open_rgb
    monkeypatch.setattr(copies, "open_rgb", lambda path: opened.append(path) or open_rgb(path))
    Dataset(study_of(nested))
    assert opened == [str(new)]


def test_runs_of_the_first_release_are_still_found(tmp_path):
    settings = {"epochs": 1, "runs_dir": RELEASED_RUNS}
    stored = {len(run.manifest.table): run for run in list_runs([RELEASED_RUNS])}
    assert stored.keys() == {40, 41}  # the second counted a copy of an image
    for run in stored.values():
        assert study_of(None, dataset=run.record.split.dataset, **settings).runs() == [run]
        assert len(run.unseen.labels) == len(run.manifest.rows("test_unseen"))
    study = study_of(ppm_folders(tmp_path / "plain"), **settings)
    assert study.runs() == [stored[40]]
    assert Dataset(study).manifest.digest == stored[40].record.manifest_digest
    assert stored[41] not in study_of(ppm_folders(tmp_path / "copy", True), **settings).finished()
