"""Seen and unseen subtypes that the user names, and the typed lists that hold names."""

import pytest

from subtype_shift.cli import main
from subtype_shift.data.catalog import Catalog
from subtype_shift.data.class_lists import class_list, synsets
from subtype_shift.data.glyphs import LETTERS
from subtype_shift.data.manifest import Manifest
from subtype_shift.data.splits import make_split
from subtype_shift.data.subtype_lists import subtype_names, with_subtypes
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.specs import SplitSpec


def typefaces(*names):
    return sorted(f"{name}_{letter}" for name in names for letter in LETTERS)


def split(catalog, **lists):
    return make_split(catalog, SplitSpec(benchmark="glyphs", **lists))


FOUR, TWO = typefaces("sans", "italic", "capital", "outline"), typefaces("fraktur", "script")


@pytest.mark.parametrize("lists", [{"seen": FOUR}, {"unseen": TWO}])
def test_the_other_side_takes_the_rest(catalog, lists):
    manifest = split(catalog, **lists)
    assert (manifest.seen_subtypes, manifest.unseen_subtypes) == (FOUR, TWO)


def test_with_both_lists_the_rest_is_unused_and_spelling_renames_nothing(catalog):
    seen = typefaces("sans")
    manifest = split(catalog, seen=seen, unseen=TWO)
    assert (manifest.seen_subtypes, manifest.unseen_subtypes) == (seen, TWO)
    retyped = [f" {name.upper().replace('_', ' ')}" for name in seen[::-1] + seen]
    assert split(catalog, seen=retyped, unseen=TWO[::-1]).digest == manifest.digest


@pytest.mark.parametrize(
    "lists, message",
    [
        ({"seen": [*FOUR, "scrpt_a"]}, "Unknown subtype 'scrpt_a' in seen.*mean 'script_a'"),
        ({"seen": FOUR, "unseen": [*TWO, "Sans_A"]}, "'sans_a' is in both"),
        ({"seen": ["sans_a"]}, "no subtype of 'c', 'e', .* is seen"),
        ({"seen": FOUR, "unseen": typefaces("script")[1:]}, "no subtype of 'a' is unseen"),
        ({"seen": FOUR + TWO}, "is unseen"),
        ({"seen": []}, "is empty"),
    ],
)
def test_a_bad_list_is_refused_by_name(catalog, lists, message):
    with pytest.raises(SubtypeShiftError, match=message):
        split(catalog, **lists)


def test_a_common_name_is_its_wordnet_id():
    spec = SplitSpec(benchmark="living17")
    named = with_subtypes(spec, "Gorilla, american black bear", None)
    assert named == with_subtypes(spec, ["n02480855", "N02133161"], None)
    assert named.seen == ("n02133161", "n02480855")
    with pytest.raises(SubtypeShiftError, match="could mean n01629962 or n01632458"):
        with_subtypes(SplitSpec(benchmark="imagenet25"), ["spotted salamander"], None)


def test_a_synset_outside_imagenet_1k_cannot_be_seen(capsys, tmp_path):
    seen = [wnid for wnid, _, side in synsets("imagenet25") if side == "seen"]
    outside = next(iter(class_list("imagenet25")["dog"]["unseen"]))
    names = ",".join([*seen, outside])
    assert main(["split", "imagenet25", "--data", str(tmp_path), "--seen", names]) == 1
    assert f"'{outside}'" in (error := capsys.readouterr().err) and "only test images" in error


@pytest.mark.parametrize(
    "content",
    [
        "café, noir\noak_tree\n007".encode(),
        '"Café, noir",,\r\n\r\n Oak tree ,,\r\n007,,\r\n,,\r\n'.encode("utf-8-sig"),
        "# mine\n\tcafe\u0301, noir\noak_tree\ta note\n007\n007\n".encode("utf-16"),
        "café, noir\r\noak_tree\r\n007".encode("cp1252"),
    ],
)
def test_a_list_as_people_save_it(tmp_path, content):
    (tmp_path / "names").write_bytes(content)
    for given in (tmp_path / "names", str(tmp_path / "names"), '["007", "café, noir", oak tree]'):
        assert subtype_names(given) == ("007", "café,_noir", "oak_tree")


def test_the_command_writes_a_manifest_that_gives_its_split_again(catalog, tmp_path, capsys):
    (tmp_path / "seen.txt").write_text("\n".join(FOUR))
    path = tmp_path / "mine.json"
    command = ["split", "glyphs", "--out", str(path), "--unseen", ", ".join(typefaces("script"))]
    assert main([*command, "--seen", str(tmp_path / "seen.txt"), "--seed", "4"]) == 0
    stored = Manifest.load(path)
    assert (stored.seen_subtypes, stored.unseen_subtypes) == (FOUR, typefaces("script"))
    again = make_split(catalog, stored.spec)
    assert again.digest == stored.digest
    again.check_same_as(path)
    other = Catalog(catalog.table.replace({"script_a-test0": "another"}))
    with pytest.raises(SubtypeShiftError, match=r"lacks 1, such as script_a-test0 .* adds 1"):
        make_split(other, stored.spec).check_same_as(path)

    assert main([*command, "--seen", str(tmp_path / "absent.txt")]) == 1
    assert main([*command, "--seen-per-supertype", "2"]) == 1
    assert (
        "absent.txt: It cannot be read" in (errors := capsys.readouterr().err)
        and "Give either" in errors
    )
