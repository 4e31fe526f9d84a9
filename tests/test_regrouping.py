"""A benchmark's subtypes under a user's own classes."""

import pytest

from subtype_shift.cli import main
from subtype_shift.data.glyphs import SUPERTYPE_OF
from subtype_shift.data.hierarchy import read_grouping
from subtype_shift.data.sources import cifar100
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.locations import PROJECT
from subtype_shift.study import Study
from subtype_shift.study.dataset import Dataset
from test_notebooks import shown

BY_TYPEFACE = {name: name.split("_")[0] for name in SUPERTYPE_OF if not name.endswith("_z")}


def written(path, grouping, form="{},{}"):
    path.write_text("\n".join(form.format(*pair) for pair in grouping.items()))
    return path


def test_a_regrouped_run_has_the_new_classes_and_is_never_taken_for_a_usual_one(study, tmp_path):
    usual, file = study.runs(), written(tmp_path / "faces.csv", BY_TYPEFACE)
    regrouped = study.varied(hierarchy=file, epochs=1)
    assert study.varied(hierarchy=file).missing()
    assert main(regrouped.command("train", regrouped.specs[0]).split()[1:]) == 0
    (run,) = regrouped.runs()
    for split in (run.seen, run.unseen):
        assert [split.classes[k] for k in split.labels] == [BY_TYPEFACE[s] for s in split.subtypes]
    fall = 100 * (run.seen.weights @ run.seen.correct - run.unseen.weights @ run.unseen.correct)
    (row,) = (line for line in shown("why", regrouped).splitlines() if "Yours" in line)
    assert f"{fall:.1f}".replace("-", "−") in row
    assert "regrouped" in run.source and not run.comparable
    assert study.runs() == usual and regrouped.varied(hierarchy=None).split == study.split
    with pytest.raises(SubtypeShiftError, match="--hierarchy"):
        Dataset(study.varied(dataset=regrouped.dataset_id))


def test_the_grouping_names_a_split_and_the_files_layout_does_not(tmp_path):
    def split(grouping, form="{},{}"):
        return Study(benchmark="glyphs", hierarchy=written(tmp_path / "g", grouping, form)).split

    assert split(BY_TYPEFACE) == split(dict(reversed(BY_TYPEFACE.items())), "{1}; {0}")
    assert split(BY_TYPEFACE) != split(BY_TYPEFACE | {"sans_a": "italic"})
    assert split(SUPERTYPE_OF) == Study(benchmark="glyphs").split
    with pytest.raises(SubtypeShiftError, match="Did you mean 'sans_z'"):
        split(BY_TYPEFACE | {"sanz_z": "sans"})


@pytest.mark.parametrize("name", ["clustered", "shuffled", "random"])
def test_our_groupings_have_twenty_classes_of_five(name):
    grouping = read_grouping(PROJECT / f"params/groupings/{name}.csv", cifar100.SUBTYPES)
    classes = list(grouping.values())
    assert sorted(grouping) == cifar100.SUBTYPES and set(map(classes.count, classes)) == {5}
