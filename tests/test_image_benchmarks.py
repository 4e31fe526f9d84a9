"""The benchmarks made of image folders. Splitting needs no pixels, so most files are empty."""

import json
import re
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from helpers import predictions
from miniatures import paint, species_folders, tiny_imagenet, touch
from subtype_shift import files
from subtype_shift.analysis.diversity import gaps_by_distance, shared_ranks
from subtype_shift.cli import main
from subtype_shift.data.class_lists import class_list, common_name, synsets
from subtype_shift.data.sources import imagenet
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.study import Study, controls
from subtype_shift.study.dataset import Dataset

pytestmark = pytest.mark.usefixtures("own_cache")
LIVING = [wnid for wnid, *_ in synsets("living17")]
VAL = {f"ILSVRC2012_val_{n + 1:08d}": wnid for n, wnid in enumerate(LIVING[::-1] * 2)}


def split(benchmark, data, **settings):
    return Dataset(Study(benchmark=benchmark, data=data, **settings)).manifest


def training_folders(train, wnids=LIVING):
    touch(*(train / wnid / f"{wnid}_{n}.JPEG" for wnid in wnids for n in range(8)))


def sorted_layout(root):
    training_folders(root / "train")
    touch(*(root / "val" / wnid / f"{name}.JPEG" for name, wnid in VAL.items()))


def devkit_layout(root):
    training_folders(root / "ILSVRC2012_img_train")
    touch(*(root / "ILSVRC2012_img_val" / f"{name}.JPEG" for name in VAL))
    ids = dict(zip(LIVING, np.random.default_rng(0).permutation(len(LIVING)) + 1, strict=True))
    touch(truth := root / "ILSVRC2012_devkit_t12/data/ILSVRC2012_validation_ground_truth.txt")
    truth.write_text("".join(f"{ids[wnid]}\n" for wnid in VAL.values()))
    table = np.array([(n, w) for w, n in ids.items()], [("ILSVRC2012_ID", "O"), ("WNID", "O")])
    savemat(truth.with_name("meta.mat"), {"synsets": table[:, None]})


def packed_devkit_layout(root):
    devkit_layout(root)
    with tarfile.open(root / "ILSVRC2012_devkit_t12.tar.gz", "w:gz") as archive:
        archive.add(root / "ILSVRC2012_devkit_t12", "ILSVRC2012_devkit_t12")
    shutil.rmtree(root / "ILSVRC2012_devkit_t12")


def kaggle_layout(root):
    training_folders(root / "ILSVRC/Data/CLS-LOC/train")
    touch(*(root / "ILSVRC/Data/CLS-LOC/val" / f"{name}.JPEG" for name in VAL))
    boxes = root / "ILSVRC/Annotations/CLS-LOC"
    touch(boxes / "train" / LIVING[0] / "a.xml", boxes / "val/ILSVRC2012_val_00000001.xml")
    rows = [f"{name},{wnid} 1 2 3 4 \r\n" for name, wnid in VAL.items()]
    (root / "LOC_val_solution.csv").write_text("".join(["ImageId,PredictionString\r\n", *rows]))


def untidy_layout(root):
    """Behind a link, beside Tiny-ImageNet and a loop of links, and strewn with stray files."""
    sorted_layout(real := root.with_name("elsewhere"))
    strays = (".DS_Store", "._a.JPEG", "Thumbs.db", "notes.txt", ".ipynb_checkpoints/a.JPEG")
    touch(*(real / part / name for part in ("train", f"train/{LIVING[0]}") for name in strays))
    touch(root / "tiny/wnids.txt", root / "tiny/train" / LIVING[0] / "images/a.JPEG")
    (root / "imagenet").symlink_to(real)
    (root / "loop").symlink_to(root)


@pytest.mark.parametrize(
    "layout", [devkit_layout, packed_devkit_layout, kaggle_layout, untidy_layout]
)
def test_every_layout_of_imagenet_gives_the_same_split(tmp_path, layout):
    sorted_layout(tmp_path / "plain")
    layout(tmp_path / "other")
    manifest = split("living17", tmp_path / "other")
    assert manifest.digest == split("living17", tmp_path / "plain").digest
    assert manifest.table["split"].value_counts().sort_index().tolist() == [34, 68, 68, 238]


def test_imagenet25_from_21k_folders_and_its_k_sweep(tmp_path, monkeypatch):
    monkeypatch.setattr(imagenet, "UNSEEN_IMAGES", 2)
    listed = synsets("imagenet25")
    training_folders(tmp_path / "imagenet/train", seen := [w for w, _, s in listed if s == "seen"])
    touch(*(tmp_path / "imagenet/val" / wnid / "a.JPEG" for wnid in seen))
    for place, (wnid, *_) in enumerate(listed):  # 21K has the seen synsets too
        parts = ["small_classes"] * 3 if place % 2 else ["train", "train", "val"]
        folders = [tmp_path / f"imagenet21k_resized/imagenet21k_{part}" / wnid for part in parts]
        touch(*(folder / f"{wnid}_{900 + n}.JPEG" for n, folder in enumerate(folders)))
    assert main(["split", "imagenet25", "--data", str(tmp_path), "--out", str(tmp_path)]) == 0
    written = json.loads((tmp_path / "split_manifest.json").read_text())
    sides = pd.Series(written["supertype_of"])[written["seen_subtypes"]].value_counts()
    assert (len(written["seen_subtypes"]), len(written["unseen_subtypes"])) == (383, 3872)
    assert (len(sides), sides["dog"], sides["fungus"]) == (25, 117, 1)
    assert {len(images) for images in written["images"]["test_unseen"].values()} == {2}
    assert not re.search(r"_90\d", str(written["images"]["train"]))

    study = Study(benchmark="imagenet25", data=tmp_path, images_per_subtype=8)
    second = Dataset(controls.k_sweep(study)[1]).manifest
    assert (len(second.seen_subtypes), len(second.unseen_subtypes)) == (2 * 23 + 2, 3872)
    assert (second.rows("train")["supertype"].value_counts() == 7).all()


def test_imagenet_21k_must_be_resized_as_imagenet_1k_is(tmp_path):
    sides = class_list("imagenet25").values()
    seen, unseen = ([next(iter(lists[side])) for lists in sides] for side in ("seen", "unseen"))
    training_folders(tmp_path / "train", seen)
    study = Study(benchmark="imagenet25", data=tmp_path, seen=seen, unseen=unseen)

    def fill(folder, wnids, size):
        for wnid in wnids:
            paint(tmp_path / folder / wnid / f"{wnid}_0.JPEG", 0, 0, size)

    def folders_tested():
        table = Dataset(study).catalog.table.query("side == 'unseen'")
        return {Path(path).parents[1].name for path in table["path"]}

    fill("val", seen, (12, 9))
    fill("x_resized", unseen, (8, 8))
    with pytest.raises(SubtypeShiftError, match=r"x_resized have all been resized to 8 x 8.*shift"):
        folders_tested()
    fill("winter21_whole", unseen, (9, 12))
    assert folders_tested() == {"winter21_whole"}
    fill("val", seen, (8, 8))
    assert folders_tested() == {"x_resized"}


def test_breeds_with_its_sides_exchanged(tmp_path):
    sorted_layout(tmp_path)
    official = split("living17", tmp_path)
    names = [common_name(wnid) for wnid in official.unseen_subtypes]
    exchanged = split("living17", tmp_path, seen=names)
    assert exchanged.seen_subtypes == official.unseen_subtypes
    assert exchanged.unseen_subtypes == official.seen_subtypes
    assert len(exchanged.rows("train")) == 238


def test_a_leave_out_entry_that_matches_nothing_is_named(tmp_path, capsys):
    sorted_layout(tmp_path)
    (tmp_path / "out.txt").write_text(f"{LIVING[0].upper()}\ngorila\n", "utf-16")
    manifest = split("living17", tmp_path, leave_out=tmp_path / "out.txt")
    assert set(LIVING) - set(manifest.table["subtype"]) == {LIVING[0]}
    assert re.search("1 of its 2 entries.*'gorila'", capsys.readouterr().err)


def test_missing_classes_are_all_listed_and_can_be_left_out(tmp_path):
    sorted_layout(data := tmp_path / "data")
    (seen, *_), (unseen, *_) = class_list("living17")["ape"].values()
    shutil.rmtree(data / "train" / seen)
    shutil.rmtree(data / "val" / unseen)
    with pytest.raises(SubtypeShiftError, match=f"{seen}.*in train") as error:
        split("living17", data)
    assert re.search(f"{unseen}.*in val", str(error.value))
    manifest = split("living17", data, leave_out=str(error.value).split("--leave-out ")[1])
    assert set(LIVING) - set(manifest.table["subtype"]) == {seen, unseen}


@pytest.mark.parametrize(
    "damage, message",
    [
        (lambda root: (root / "LOC_val_solution.csv").unlink(), "needs labels"),
        (lambda root: (root / "LOC_val_solution.csv").write_text("a,b\n1,2"), "csv is damaged"),
        (lambda root: touch(root / "ILSVRC/Data/CLS-LOC/val/new.JPEG"), "without a label"),
        (lambda root: sorted_layout(root / "copy"), "Both .* look like"),
        (lambda root: shutil.rmtree(root / "ILSVRC/Data"), "no ImageNet-1K folder named train"),
    ],
)
def test_a_broken_layout_names_the_cause(tmp_path, damage, message):
    kaggle_layout(tmp_path)
    damage(tmp_path)
    with pytest.raises(SubtypeShiftError, match=message):
        split("living17", tmp_path)


def inaturalist(root, species):
    touch(*(root / "train_mini" / name / f"{n}.jpg" for name in species for n in range(2)))
    touch(*(root / "val" / name / "0.jpg" for name in species))


def test_inat25_is_halved_and_a_missing_species_is_named(tmp_path):
    inaturalist(tmp_path, species := species_folders())
    manifest = split("inat25", tmp_path, val_fraction=0.5)
    assert (len(manifest.seen_subtypes), len(manifest.unseen_subtypes)) == (3427, 3427)
    counts = manifest.table.groupby(["supertype", "split"])["subtype"].nunique().unstack()
    assert len(counts) == 25 and (counts["train"] - counts["test_unseen"]).abs().max() == 1
    assert manifest.digest == files.digest(
        [manifest.spec.model_dump(exclude_none=True), manifest.table.to_numpy().tolist()]
    )
    shutil.rmtree(tmp_path / "val" / species[7])
    with pytest.raises(SubtypeShiftError, match=f"{species[7][:5]}: this species .* not in val"):
        split("inat25", tmp_path)


def test_distance_follows_the_whole_lineage():
    seen = ["00001_Animalia_P_C_O_F_Morus_a", "00002_Plantae_P_C_O_F_Rosa_a"]
    unseen = {
        "00003_Animalia_P_C_O_F_Morus_b": "genus",
        "00004_Plantae_P_C_O_F_Morus_b": "family",  # the gannet's genus has the mulberry's name
        "00005_Plantae_P_C_O_X_Rosa_b": "order",
    }
    assert shared_ranks(seen, unseen) == unseen
    right, wrong = [[2, 0], [0, 2]], [[0, 2], [2, 0]]
    on_seen = predictions([right[0], wrong[1]], [0, 1], seen)
    on_unseen = predictions([wrong[0], right[1], wrong[1]], [0, 1, 1], list(unseen))
    found = gaps_by_distance(on_seen, on_unseen, resamples=0)
    gaps = found.query("split == 'gap' and metric == 'accuracy'").set_index("shared_rank")["value"]
    assert gaps.to_dict() == {"genus": 1, "family": -1, "order": 0}
    assert common_name(seen[0]) == "Morus a" and common_name("n02123045") == "tabby"


def test_tiny_imagenet_is_the_same_from_a_fuller_copy_or_an_archive(tiny_study, tmp_path):
    digest = Dataset(tiny_study).manifest.digest
    fuller = tiny_imagenet(tmp_path / "full/tiny-imagenet-200", training_images=12)
    archive = shutil.make_archive(str(fuller), "zip", fuller.parent)
    for data in (fuller, fuller.parent, archive):
        assert Dataset(tiny_study.varied(data=data)).manifest.digest == digest
    with pytest.raises(SubtypeShiftError, match="_10: is not there, and images_per_subtype is 11"):
        Dataset(tiny_study.varied(images_per_subtype=11))


def test_a_repeated_file_stays_on_one_side(tiny_study):
    manifest = Dataset(tiny_study).manifest
    trained, tested = (manifest.rows(name)["source"][0] for name in ("train", "test_unseen"))
    paths = Dataset(tiny_study).catalog.table.set_index("source")["path"]
    shutil.copyfile(paths[trained], paths[tested])
    table = Dataset(tiny_study).manifest.table
    assert len(table) == len(manifest.table) and table["source"].is_unique
    assert not {trained, tested} <= set(table["source"])


def test_the_frozen_lists_agree_with_the_published_metadata(test_data, tmp_path):
    def table(name):
        return pd.read_csv(test_data / "metadata" / name)

    def rows(frame):
        return set(zip(frame["subtype_wnid"], frame["supertype"], frame["role"], strict=True))

    assert set(synsets("imagenet25")) == rows(table("in25_splits.csv"))
    for task, frame in table("breeds_splits.csv").groupby("task"):
        assert set(synsets(task)) == rows(frame)
    assert len(synsets("living17")) + len(synsets("nonliving26")) == 172
    categories = table("inat2021_categories.csv").dropna(subset="image_dir_name")
    inaturalist(tmp_path, categories["image_dir_name"])
    by_order, by_family = (
        split("inat25", tmp_path, val_fraction=0.5, rank=r) for r in ("order", "family")
    )
    sizes = by_order.table.groupby("supertype")["subtype"].nunique().to_dict()
    assert sizes == table("inat25_orders.csv").set_index("order")["n_species"].to_dict()
    assert len(by_family.supertypes) == 25 and "Asteraceae" in by_family.supertypes


def test_real_tiny_imagenet_gives_the_shipped_split(test_data):
    study = Study(benchmark="tiny-imagenet", data=test_data / "data/tiny-imagenet")
    hierarchy = pd.read_csv(study.data / "hierarchy.csv")
    assert {row[:2] for row in synsets("tiny-imagenet")} == set(
        zip(hierarchy["wnid"], hierarchy["supertype"], strict=True)
    )
    assert Dataset(study).manifest.digest == study.runs()[0].record.manifest_digest
