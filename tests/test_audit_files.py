"""Tables as people save them, and as they should not."""

import json
import unicodedata

import numpy as np
import pytest
from pytest import approx

from helpers import audit_table, logits_of, with_probabilities
from subtype_shift import SubtypeShiftError, audit
from subtype_shift.auditing.reading import columns, from_text

NAMES = ["007", "NA", "café, noir", "1.50", "None"]
TABLE = audit_table(NAMES).round(4)
CLEAN = TABLE.to_csv(index=False)


def spaced(text):
    return "\n".join(" ; ".join(line.split(";")) + " " for line in text.splitlines())


SAVED = {
    "semicolons and decimal commas": TABLE.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": TABLE.to_csv(index=False, decimal=","),
    "tabs in UTF-16": TABLE.to_csv(index=False, sep="\t").encode("utf-16"),
    "byte-order mark and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "stray spaces": spaced(TABLE.to_csv(index=False, sep=";")),
    "capitals": TABLE.assign(split=TABLE["split"].str.title().str.replace("_", " "))
    .rename(columns=str.upper)
    .to_csv(index=False),
    "any order": TABLE.sample(frac=1, random_state=0).iloc[:, ::-1].to_csv(index=False),
    "an index": TABLE.to_csv(),
    "R's index": TABLE.to_csv(index_label=False),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,,,\n", 9),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "a title": 'sep=,\n"My results; split, by label"\n\n' + CLEAN,
    "decomposed accents": unicodedata.normalize("NFD", CLEAN[:200]) + CLEAN[200:],
    "numbers that a spreadsheet tidied": CLEAN.replace(",007,", ",7,").replace(",1.50,", ",1.5,"),
}


def read(tmp_path, content, name="table.csv"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return audit(tmp_path / name)


@pytest.fixture(scope="module")
def expected():
    return audit(TABLE).to_dict()


@pytest.mark.parametrize("how", SAVED)
def test_a_file_as_people_save_it(tmp_path, monkeypatch, expected, how):
    monkeypatch.setattr(from_text, "BLOCK_CELLS", 1000)
    assert read(tmp_path, SAVED[how]).to_dict() == expected
    assert {row["supertype"] for row in expected["supertypes"]} == set(NAMES)


def test_binary_files(tmp_path, expected):
    TABLE.astype({"label": "category"}).set_index("split").to_parquet(tmp_path / "a.parquet")
    text = {name: TABLE[name].to_numpy(str) for name in ("split", "subtype")}
    positions = [NAMES.index(name) for name in TABLE["label"]]
    np.savez(tmp_path / "a.npz", logits=logits_of(TABLE), labels=positions, classes=NAMES, **text)
    for name in ("a.parquet", "a.npz"):
        assert audit(tmp_path / name).to_dict() == expected
        with pytest.raises(SubtypeShiftError, match=f"{name}: It is damaged"):
            read(tmp_path, (tmp_path / name).read_bytes()[:-40], name)
    np.savez(tmp_path / "a.npz", label=TABLE["label"].to_numpy(object))
    with pytest.raises(SubtypeShiftError, match="'label' holds Python objects"):
        audit(tmp_path / "a.npz")


def test_rounded_probabilities_with_zeros_give_nearly_the_same(tmp_path):
    table = audit_table([f"c{n}" for n in range(20)], skill=3)
    rounded = with_probabilities(table, decimals=3)
    assert (logits_of(rounded) == 0).mean() > 0.3
    exact, found = audit(table).to_dict(), read(tmp_path, rounded.to_csv()).to_dict()
    assert found["gaps"] == approx(exact["gaps"], abs=2e-3)
    assert found["temperature"] == approx(exact["temperature"], 0.03)
    assert found["test_unseen"]["nll"] == approx(exact["test_unseen"]["nll"], 0.05)
    json.dumps(found, allow_nan=False)


def changed(column, value, table=TABLE, row=7):
    """Row 7 is on line 9."""
    table = table.astype({column: object})
    table.loc[row, column] = value
    return table.to_csv(index=False)


PROBABILITIES = with_probabilities(TABLE)
LINES = CLEAN.splitlines(keepends=True)
BROKEN = [
    (changed("label", "wolf"), "Line 9 has the label 'wolf', but there is no column 'logit_wolf'"),
    (changed("label", "2"), "Line 9 has the label '2'"),
    (changed("label", ""), "Line 9 has no label"),
    (changed("subtype", ""), "Line 9 has no subtype"),
    (changed("split", "test"), "Line 9: Unknown split 'test'"),
    (changed("logit_NA", "nan"), "Line 9 has NaN in the column 'logit_NA'"),
    (changed("logit_NA", "inf"), "Line 9 has inf in the column 'logit_NA'"),
    (changed("logit_NA", ""), "Line 9 is empty in the column 'logit_NA'"),
    (changed("logit_NA", "#DIV/0!"), "Line 9 has '#DIV/0!', which is not a number, in the column"),
    (changed("logit_NA", "1.234,5"), "Line 9 has '1.234,5'"),
    (changed("feature_1", "nan", TABLE.assign(feature_1=0)), "Line 9 .* column 'feature_1'"),
    (
        changed("prob_NA", PROBABILITIES["prob_NA"][7] + 0.02, PROBABILITIES),
        "Line 9 .* sum to 1.02",
    ),
    (CLEAN.replace("logit_", "prob_"), "not a probability"),
    (changed("subtype", "na4"), "'na4' is on both sides. Line 9 has it in seen_val, and line"),
    (
        "".join([*LINES[:8], "\n", LINES[8].rpartition(",")[0] + "\n", *LINES[9:]]),
        "Line 10 has 7 fields",
    ),
    ("".join([LINES[0], LINES[1].strip() + ",1\n", *LINES[2:]]), "Line 2 has 9 fields"),
    (TABLE.query("split != 'test_unseen'").to_csv(), "test_unseen is empty"),
    (CLEAN.replace("label", "truth"), "no column named 'label'.*'truth'"),
    (CLEAN.replace("logit_", "class_"), "logit_<class> or prob_<class>"),
    (CLEAN.replace("logit_NA", "prob_NA"), "both kinds"),
    (CLEAN.replace("logit_NA", "Logit_None"), "two columns named 'logit_None'"),
    (CLEAN.encode("cp1252"), "not UTF-8"),
    (LINES[0], "no rows"),
    ("", "empty"),
]


@pytest.mark.parametrize("content, message", BROKEN, ids=[message for _, message in BROKEN])
def test_a_broken_file_names_the_row_or_the_column(tmp_path, content, message):
    with pytest.raises(SubtypeShiftError, match=f"table.csv: .*{message}"):
        read(tmp_path, content)


@pytest.mark.parametrize("limit", ["MOST_ROWS", "MOST_NUMBERS"])
def test_a_file_past_the_limit_is_refused_before_it_is_read(tmp_path, monkeypatch, limit):
    TABLE.to_parquet(tmp_path / "a.parquet")
    TABLE.to_csv(tmp_path / "a.csv")
    np.savez(tmp_path / "a.npz", logits=logits_of(TABLE))
    monkeypatch.setattr(columns, limit, 300)
    for reader in ("from_text._read_rows", "from_files.from_frame", "from_files.from_arrays"):
        monkeypatch.delattr(f"subtype_shift.auditing.reading.{reader}")
    for path in tmp_path.iterdir():
        with pytest.raises(SubtypeShiftError, match=r"too large.*random sample"):
            audit(path)
