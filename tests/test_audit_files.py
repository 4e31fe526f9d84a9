"""Tables as people save them, and as they should not."""

import csv
import gzip
import io
import json
import unicodedata

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from helpers import audit_table, logits_of, with_probabilities
from reading_helpers import content_of
from subtype_shift import SubtypeShiftError, audit
from subtype_shift.cli.main import main
from subtype_shift.data.hierarchy import read_hierarchy
from subtype_shift.tables import (
    class_names,
    columns,
    delimited,
    from_files,
    from_text,
    read_chunks,
    read_outputs,
    read_table,
    table_argument,
)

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
    "Windows-1252": TABLE.to_csv(index=False, sep=";", decimal=",").encode("cp1252"),
    "spaces before quotes": CLEAN.replace(',"', ', "').replace(",NA,", ', "NA",'),
    "an empty row near the end": CLEAN[:-2000] + CLEAN[-2000:].replace("\n", "\n,,,,,,,\n", 1),
    "names padded with NUL": CLEAN.replace("test_seen,", "test_seen\0\0,"),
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
    return read_table(tmp_path / name)


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(from_files, "PARQUET_CHUNK_CELLS", 100_000)
    monkeypatch.setattr(from_text, "CHUNK_BYTES", 8000)


@pytest.fixture(scope="module")
def expected():
    return content_of(read_table(TABLE))


@pytest.mark.parametrize("how", SAVED)
def test_a_file_as_people_save_it(tmp_path, expected, how):
    assert content_of(found := read(tmp_path, SAVED[how])) == expected
    assert set(found.splits["test_seen"].classes) == set(NAMES) and not found.notes


WRITERS = {
    **dict.fromkeys(["csv.gz", "csv.bz2", "csv.xz", "csv.zip"], pd.DataFrame.to_csv),
    **dict.fromkeys(["jsonl", "jsonl.gz"], lambda t, p: t.to_json(p, orient="records", lines=True)),
    "parquet": lambda t, p: t.astype({"label": "category"}).set_index("split").to_parquet(p),
    "feather": lambda t, p: t.to_feather(p, chunksize=300),
    "xlsx": lambda t, p: t.to_excel(p, startrow=2, startcol=1),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_every_format_gives_the_same_and_notices_truncation(tmp_path, expected, suffix):
    WRITERS[suffix](TABLE, path := tmp_path / f"a.{suffix}")
    assert content_of(read_table(path)) == expected
    with pytest.raises(SubtypeShiftError, match=f"{suffix}: It is (damaged|not JSON Lines)"):
        read(tmp_path, path.read_bytes()[:-40], path.name)


def test_npz_has_matrices_and_is_never_unpickled(tmp_path, expected):
    text = {name: TABLE[name].to_numpy(str) for name in ("split", "subtype")}
    positions = [NAMES.index(name) for name in TABLE["label"]]
    np.savez(tmp_path / "a.npz", logits=logits_of(TABLE), labels=positions, classes=NAMES, **text)
    assert content_of(read_table(tmp_path / "a.npz")) == expected
    np.savez(tmp_path / "a.npz", label=TABLE["label"].to_numpy(object))
    with pytest.raises(SubtypeShiftError, match="'label' holds Python objects"):
        read_table(tmp_path / "a.npz")


@pytest.mark.parametrize("suffix", ["parquet", "jsonl", "feather", "csv.gz"])
def test_a_column_of_lists_takes_its_names_from_classes(tmp_path, expected, suffix):
    table = TABLE[["split", "label", "subtype"]].assign(logits=logits_of(TABLE).tolist())
    WRITERS[suffix](table, path := tmp_path / f"a.{suffix}")
    assert content_of(read_table(path, NAMES)) == content_of(read_table(table, NAMES)) == expected
    with pytest.raises(SubtypeShiftError, match="--classes"):
        read_table(table.query("label == 'NA'"))


def test_a_workbook_is_read_from_its_one_table(tmp_path, expected):
    with pd.ExcelWriter(path := tmp_path / "a.xlsx") as book:
        pd.DataFrame({"label": ["Some notes"]}).to_excel(book, sheet_name="About")
        TABLE.to_excel(book, sheet_name="Data")
    assert content_of(read_table(path)) == expected
    with pd.ExcelWriter(path) as book:
        for name in ("Old", "New"):
            TABLE[:3].to_excel(book, sheet_name=name)
    with pytest.raises(SubtypeShiftError, match="'Old' and 'New' both hold a table"):
        read_table(path)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "name", ["é", "café", "forêt", "œuf", "Bär", "Größe", "Übel", "niño", "¿qué?", "l’île €"]
)
def test_short_accented_names_decode(tmp_path, name, encoding):
    (path := tmp_path / "h.csv").write_text(f"a;{name}\nb;x\n", encoding)
    assert read_hierarchy(path, "ab") == {"a": name, "b": "x"}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
@pytest.mark.parametrize("before", [2**20 - 1, 2**21])
def test_an_accent_far_into_a_file_decides_its_encoding(tmp_path, encoding, before):
    (path := tmp_path / "a.csv.gz").write_bytes(
        gzip.compress(("a" * before + "é").encode(encoding))
    )
    assert "".join(delimited.text_blocks(path, 2**20))[-2:] == "aé"


def test_a_file_for_each_split(tmp_path, expected):
    names = {"seen_val": "Validation.csv", "test_seen": "m-seen.csv", "test_unseen": "unseen.csv"}
    paths = {split: tmp_path / name for split, name in names.items()}
    frames = {split: rows.drop(columns="split") for split, rows in TABLE.groupby("split")}
    frames["test_unseen"] = frames["test_unseen"].iloc[:, ::-1]
    for split, path in paths.items():
        frames[split].to_csv(path)
    words = [f"{split}={path}" for split, path in paths.items()]
    for source in (frames, paths, list(paths.values()), table_argument(words)):
        assert content_of(read_table(source)) == expected

    seen, other = paths["test_seen"], tmp_path / "not_seen.csv"
    unseen = frames["test_unseen"]
    for table, source, message in [
        (unseen, [seen, other], "not_seen.csv: There is no column named 'split'"),
        (unseen, [seen, seen], "given twice"),
        (unseen, {"ood": other}, "Unknown split 'ood'"),
        (TABLE, {"test_unseen": other}, "given as test_unseen, but its column"),
        (unseen.drop(columns="logit_NA"), [seen, ("test_unseen", other)], "'logit_NA' is in only"),
        (unseen.assign(label="x"), [seen, ("test_unseen", other)], "Line 2 of .*not_seen.csv has"),
    ]:
        table.to_csv(other)
        with pytest.raises(SubtypeShiftError, match=message):
            read_table(source)


def test_classes_come_from_a_list_or_a_file(tmp_path):
    (path := tmp_path / "a,b.txt").write_text("tench, Tinca\r\n\r\n forêt\r\n", "cp1252")
    assert class_names(str(path)) == ["tench, Tinca", "forêt"]
    assert class_names("cat, dog" + ",x" * 300)[:2] == ["cat", "dog"]
    assert class_names('["[UNK]", "a, b"]') == class_names('[UNK],"a, b"') == ["[UNK]", "a, b"]
    with pytest.raises(SubtypeShiftError, match=r"typo\.txt: It cannot be read"):
        class_names("typo.txt")


@pytest.mark.parametrize("suffix", ["csv.gz", "csv.xz", "jsonl", "feather"])
def test_unlabelled_outputs_come_in_chunks(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(columns, "MOST_ROWS", 300)
    table = TABLE.filter(like="logit_").assign(Day=TABLE["split"], label="")
    table.loc[900, "label"] = "NA"
    WRITERS[suffix](table, path := tmp_path / f"a.{suffix}")
    chunks = list(read_chunks(path, keep=["Day"]))
    assert len(chunks) > 3 and chunks[-1].classes == NAMES
    assert (np.concatenate([chunk.logits for chunk in chunks]) == logits_of(TABLE)).all()
    assert [day for chunk in chunks for day in chunk.columns.text["day"]] == list(table["Day"])
    labels = np.concatenate([chunk.labels for chunk in chunks])
    assert labels[900] == 1 and (np.delete(labels, 900) == -1).all()


def test_rounded_probabilities_with_zeros_give_nearly_the_same(tmp_path):
    table = audit_table([f"c{n}" for n in range(20)], skill=3)
    rounded = with_probabilities(table, decimals=3)
    assert (logits_of(rounded) == 0).mean() > 0.3
    rounded.to_csv(tmp_path / "a.csv")
    exact, found = audit(table).to_dict(), audit(tmp_path / "a.csv").to_dict()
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
    (CLEAN.replace("logit_NA", "prob_NA"), "both logits and probs"),
    (CLEAN.replace("logit_NA", "Logit_None"), "two columns named 'logit_None'"),
    (CLEAN.encode() + b"\x81", "not UTF-8"),
    ("Title\n\n" + changed("logit_NA", "nan", row=900), "Line 904 has NaN"),
    (changed("logit_NA", "x", row=900), "Line 902 has 'x'"),
    (TABLE.assign(note="ok").to_csv()[::-1].replace("ko", 'ko"', 1)[::-1], "Is a quote open"),
    (CLEAN.replace("logit_NA,", "score_a,").replace("logit_None", "score_A"), "named 'score_a'"),
    (LINES[0], "no rows"),
    ("", "empty"),
]


@pytest.mark.parametrize("content, message", BROKEN, ids=[message for _, message in BROKEN])
def test_a_broken_file_names_the_row_or_the_column(tmp_path, content, message):
    with pytest.raises(SubtypeShiftError, match=f"table.csv: .*{message}"):
        read(tmp_path, content)


def test_a_large_parquet_file_is_read_a_column_at_a_time(tmp_path, monkeypatch):
    monkeypatch.setattr(from_files, "PARQUET_CHUNK_CELLS", 3 * len(TABLE))
    table = TABLE.astype({"logit_007": np.float32}).assign(score_own=np.arange(len(TABLE)) / 7)
    table.to_parquet(path := tmp_path / "a.parquet", row_group_size=400)
    found, expected = (read_table(source).splits["test_seen"] for source in (path, table))
    assert (found.logits == expected.logits).all() and found.logits.dtype == np.float64
    assert (found.scores["own"] == expected.scores["own"]).all()
    assert (found.subtypes == expected.subtypes).all()
    table.loc[700, "logit_NA"] = np.nan
    table.to_parquet(path)
    with pytest.raises(SubtypeShiftError, match=r"Row 700 .* NaN in the column 'logit_NA'"):
        read_table(path)


@pytest.mark.parametrize("limit, most", [("MOST_ROWS", 600), ("MOST_NUMBERS", 3000)])
def test_a_file_past_the_limit_is_refused_before_its_end(tmp_path, monkeypatch, limit, most):
    monkeypatch.setattr(from_files, "PARQUET_CHUNK_CELLS", 1000)
    monkeypatch.setattr(columns, limit, most)
    TABLE.to_parquet(tmp_path / "a.parquet")
    TABLE.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    (tmp_path / "a.csv").write_text(changed("logit_NA", "x", row=500))
    np.savez(tmp_path / "a.npz", logits=logits_of(TABLE), never_loaded=[None])
    for path in tmp_path.iterdir():
        with pytest.raises(SubtypeShiftError, match=r"too large.*random sample"):
            read_table(path)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_cells_and_lines_are_those_that_pythons_csv_wrote(tmp_path, monkeypatch, ending):
    monkeypatch.setattr(from_text, "CHUNK_BYTES", 50)
    generator, pieces = np.random.default_rng(0), [*'aé ,;"', ', "', ending, "007"]
    rows = [["".join(generator.choice(pieces, 3)), f"x{n}", " y "] for n in range(400)]
    rows[0] = rows[200] = ["", "", ""]
    text, lines = io.StringIO(newline=""), []
    writer = csv.writer(text, lineterminator=ending)
    for number, row in enumerate([["text", "label", "subtype"], *rows]):
        lines += [text.getvalue().count(ending) + 1] * any(row)
        writer.writerows([row + [""] * (number % 7 == 3), *[[]] * (number % 50 == 9)])
    (path := tmp_path / "a.csv").write_bytes(text.getvalue().encode())
    blocks = list(from_text.read_cells(path, ["label"]))
    assert [list(row.values()) for block in blocks for row in block.to_pylist()] == rows
    assert len(blocks) > 3 and [line for line, _ in delimited.records(path, ",")] == lines


def test_json_lines_keep_days_and_take_any_unused_value(tmp_path):
    rows = [{"logits": [0, 3], "day": "2026-03-04", "note": 1} for _ in range(900)]
    rows[0]["day"], rows[300]["note"], rows[600]["long"] = None, {"a": "b"}, "x" * 2**21
    (path := tmp_path / "a.jsonl").write_text(text := "\n".join(map(json.dumps, rows)))
    days = [day for chunk in read_chunks(path, keep=["day"]) for day in chunk.columns.text["day"]]
    assert pd.isna(days[0]) and days[1:] == ["2026-03-04"] * 899
    for last, message in {'{"logits": [0, "x"]}': "Line 902 has 'x'", "{": "Line 902 is"}.items():
        path.write_text(f"{text}\n\n{last}")
        with pytest.raises(SubtypeShiftError, match=message):
            list(read_chunks(path))


def test_an_empty_row_is_skipped_unless_it_is_to_be_calibrated(expected):
    assert content_of(read_table(TABLE.reindex(range(-1, len(TABLE))))) == expected
    with pytest.raises(SubtypeShiftError, match=r"Row 1 .* NaN"):
        read_outputs(np.array([[1, -1], [np.nan, np.nan], [3, 0]]))


def test_many_ties_for_the_top_are_counted():
    table = TABLE.copy()
    table.loc[:99, ["logit_NA", "logit_None"]] = 99
    assert read_table(table).notes[0].startswith("In 100 rows, classes tie")
    assert "tie" not in "".join(read_table(table.assign(prediction="NA")).notes)


def test_folds_keep_a_parquet_files_pandas_types(tmp_path):
    columns = {"label": [*"aabb"] * 8, "subtype": [*"wxyz"] * 8}
    rows = pd.DataFrame(columns | {"id": pd.array([2**60 + 1, None] * 16)}, np.arange(32) ** 2)
    rows.to_parquet(source := tmp_path / "labels.parquet")
    out = tmp_path / "folds.parquet"
    assert main(["folds", str(source), "--out", str(out)]) == 0
    written = pd.read_parquet(out).query("fold == 0").set_index("__index_level_0__")
    pd.testing.assert_frame_equal(written[list(rows)].rename_axis(None), rows)
