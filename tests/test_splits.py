import json

import numpy as np
import pytest

from subtype_shift.data.catalog import Catalog
from subtype_shift.data.manifest import Manifest
from subtype_shift.data.splits import make_split
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.predictions import SPLITS
from subtype_shift.specs import SplitSpec
from subtype_shift.study import Study, controls


def split(catalog, **settings):
    return make_split(catalog, SplitSpec(benchmark="glyphs", **settings))


def sizes(manifest):
    return [len(manifest.rows(name)) for name in SPLITS]


@pytest.mark.parametrize("seed", range(3))
def test_the_seed_alone_decides(catalog, seed):
    shuffled = Catalog(catalog.table.sample(frac=1, random_state=seed), catalog.pixels)
    manifest = split(catalog, seed=seed)
    assert split(shuffled, seed=seed).digest == manifest.digest
    assert split(catalog, seed=seed + 1).seen_subtypes != manifest.seen_subtypes
    assert sizes(manifest) == [540, 60, 180, 180]


def test_copies_never_cross_splits_and_counts_stay(catalog):
    table = catalog.table.copy()
    for _, rows in table.groupby("subtype"):  # 20 training images, then 6 test images
        table.loc[rows.index[[1, 25]], "source"] = rows["source"].iloc[0]
    manifest = split(Catalog(table, catalog.pixels))
    assert sizes(manifest) == [540, 60, 180, 180]
    assert (manifest.table.groupby("source")["split"].nunique() == 1).all()


def test_a_leak_cannot_be_constructed(catalog):
    manifest = split(catalog)
    row = manifest.table.query("split == 'test_unseen'").index[0]
    for column, message in {"subtype": "both seen and unseen", "source": "in both train"}.items():
        table = manifest.table.copy()
        table.loc[row, column] = manifest.rows("train")[column][0]
        with pytest.raises(SubtypeShiftError, match=message):
            Manifest(manifest.spec, table)


@pytest.mark.parametrize(
    "settings",
    [
        {"seen_per_supertype": 0},
        {"seen_per_supertype": 6},
        {"unseen_per_supertype": 6},
        {"train_per_supertype": 55},
        {"val_fraction": 0.001},
        {"val_fraction": 0.999},
    ],
)
def test_an_impossible_split_names_its_parameter(catalog, settings):
    with pytest.raises(SubtypeShiftError, match=f"Impossible split.*{next(iter(settings))}"):
        split(catalog, **settings)


def test_the_k_sweep_changes_only_diversity(catalog):
    variants = controls.k_sweep(Study(benchmark="glyphs"))
    manifests = [make_split(catalog, variant.split) for variant in variants]
    for k, manifest in enumerate(manifests, 1):
        train = manifest.rows("train")
        assert len(manifest.seen_subtypes) == 10 * k
        assert set(manifests[max(k - 2, 0)].seen_subtypes) <= set(manifest.seen_subtypes)
        assert manifest.rows("test_unseen").equals(manifests[0].rows("test_unseen"))
        assert (train["supertype"].value_counts() == 18).all()
        assert np.ptp(train["subtype"].value_counts()) <= 1
    assert len({variant.specs[0] for variant in variants}) == 1


def test_a_supertype_short_of_k_uses_what_it_has(catalog):
    assert len(split(catalog, seen_per_supertype=9, unseen_per_supertype=2).seen_subtypes) == 40


def test_the_uneven_split_deals_every_count(catalog):
    train = split(catalog, seen_per_supertype="uneven").rows("train")
    assert sorted(train.groupby("supertype")["subtype"].nunique()) == sorted([1, 2, 3, 4, 5] * 2)


def test_a_manifest_round_trips_and_an_edit_is_noticed(catalog, tmp_path):
    manifest, path = split(catalog), tmp_path / "split_manifest.json"
    manifest.save(path)
    assert Manifest.load(path).table.equals(manifest.table)
    content = json.loads(path.read_text())
    assert content["unseen_subtypes"] == manifest.unseen_subtypes
    content["images"]["train"][content["seen_subtypes"][0]].pop()
    path.write_text(json.dumps(content))
    with pytest.raises(SubtypeShiftError, match="disagree"):
        Manifest.load(path)
    path.write_text(json.dumps(content | {"format_version": 2}))
    with pytest.raises(SubtypeShiftError, match="Upgrade"):
        Manifest.load(path)
