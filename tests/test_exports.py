"""Tables as CSV and LaTeX files."""

import html
import io
import re
import shutil
import subprocess

import nbformat
import pandas as pd
import pytest

from subtype_shift.locations import PROJECT
from subtype_shift.report.exports import read_tables
from subtype_shift.report.latex import TYPESET, escape_latex
from subtype_shift.report.tables import GROUP_HEADINGS, table

NAMES = [
    "age ≥ 65",
    "β-lactam",
    "Łódź – żółć",
    "Việt",
    "猫",
    "кошка",
    "🐟",
    "e\u0301",
    "x--y",
    "[*",
]
SHARES = pd.DataFrame({"name": ["a", "b"], "value": [0.25, 0.5]})
needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")


def estimates(models, metrics):
    """A table in which no two numbers are alike."""
    labels = [["A benchmark with a long name"], [f"model {n}" for n in range(models)]]
    labels += [["seen", "unseen"], [f"metric {n}" for n in range(metrics)]]
    names = ["benchmark", "model", "split", "metric"]
    frame = pd.MultiIndex.from_product(labels, names=names).to_frame(index=False)
    frame["value"] = 0.1 + frame.index / 1000
    return table(frame.assign(low=-0.1, high=0.9), columns="metric", points=True)


@pytest.mark.parametrize("method", ["to_csv", "to_latex"])
def test_a_table_is_returned_or_written_to_a_path_or_a_buffer(method, tmp_path):
    write = getattr(table(SHARES, points=True), method)
    for target in (tmp_path / "a", str(tmp_path / "b"), buffer := io.StringIO()):
        assert write(target) is None
    assert write() == buffer.getvalue() == (tmp_path / "a").read_text()
    assert write() == (tmp_path / "b").read_text()


def test_a_csv_says_its_unit_and_takes_the_options_of_pandas():
    shown = table(SHARES, points=True)
    assert shown.to_csv().splitlines()[:2] == ["name,value,unit", "a,0.25,shares as fractions of 1"]
    assert shown.to_csv(index=False, sep=";", decimal=",").splitlines()[1].startswith("a;0,25;")
    assert table(SHARES.assign(unit="kg"), points=True).to_csv().splitlines()[1] == "a,0.25,kg"


def test_a_csv_with_a_dash_is_marked_as_utf_8(tmp_path):
    (shown := table(pd.DataFrame({"paper": ["30–70"]}))).to_csv(path := tmp_path / "a.csv")
    assert path.read_bytes() == shown.to_csv().encode() == "paper\n30–70\n".encode("utf-8-sig")


@pytest.mark.parametrize("extra", [{}, {"unit": "kg"}])
def test_read_tables_gives_back_the_frame(extra, tmp_path):
    frame = SHARES.assign(name=["β", "=1"], **extra)
    data, metadata = table(frame, points=True)._repr_mimebundle_()
    output = nbformat.v4.new_output("display_data", data, metadata=metadata)
    cell = nbformat.v4.new_code_cell("table(frame)", outputs=[output])
    nbformat.write(nbformat.v4.new_notebook(cells=[cell]), path := tmp_path / "out.ipynb")
    pd.testing.assert_frame_equal(read_tables(path)["frame"], frame)


@pytest.mark.parametrize(
    ("models", "metrics", "packages", "parts"),
    [
        (2, 4, "array,booktabs", 1),
        (2, 12, "array,booktabs", 3),
        (60, 1, "array,booktabs,longtable", 1),
    ],
)
def test_a_fitted_table_keeps_every_number_once(models, metrics, packages, parts):
    shown = estimates(models, metrics)
    latex = shown.to_latex()
    assert latex.startswith(rf"% Needs \usepackage{{{packages}}}.")
    assert latex.count(r"\toprule") == latex.count("name, model 1}") == parts
    numbers = re.findall(r"([\d.]+) \{\[\}", latex)
    assert sorted(numbers) == [f"{100 * value:.1f}" for value in shown.frame["value"]]


def test_signs_become_commands_and_other_scripts_latin_letters():
    assert escape_latex("β ≥ 2") == r"\ensuremath{\beta} \ensuremath{\geq} 2"
    assert escape_latex("кот") == r"\ifdefined\Umathcode кот\else{}kot\fi{}"
    assert r"\beta" in table(pd.DataFrame({"β": [1]})).to_latex()
    assert escape_latex("--out") == "-{}-out"


def faults(tables, folder):
    """What pdflatex complains of, with the packages that these tables ask for."""
    texts = [each.to_latex() for each in tables]
    packages = {re.match(r"% Needs (\S+)\.", text)[1] for text in texts}
    document = [
        r"\documentclass{article}",
        *packages,
        r"\begin{document}",
        *texts,
        r"\end{document}",
    ]
    (folder / "tables.tex").write_text("\n\n".join(document), encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-draftmode", "tables.tex"]
    subprocess.run(command, cwd=folder, capture_output=True, timeout=300)
    log = (folder / "tables.log").read_text(errors="replace")
    assert "tables.aux)" in log
    return re.findall(r"^(?:!|Overfull|Missing character|.*invalid in math).*", log, re.MULTILINE)


@needs_latex
def test_any_name_compiles_and_fits(tmp_path):
    signs = re.findall(f"[ -~{TYPESET}]", "".join(map(chr, range(0x2400))))
    long = ["W" * 200, "a_b/" * 50, "a\u00a0" * 90, "猫" * 60, "many words " * 60]
    frames = [pd.DataFrame({"name": names, "n": 1}) for names in (NAMES, long, [])]
    frames += [pd.DataFrame({"name": [f"{sign * 12}x" for sign in signs]})]
    frames += [pd.DataFrame([range(len(NAMES + long))], columns=NAMES + long)]
    tables = [table(frame, "A caption\nwith β") for frame in frames]
    assert faults([*tables, estimates(2, 12), estimates(60, 1)], tmp_path) == []


@needs_latex
def test_every_table_of_the_book_fits_a_default_page(tmp_path):
    tables = []
    for path in PROJECT.glob("notebooks/**/*.ipynb"):
        for cell in nbformat.read(path, as_version=4).cells:
            for output in cell.get("outputs", []):
                lines = output.get("data", {}).get("text/markdown", "").splitlines()
                rows = [line.split("|")[1:-1] for line in lines if line.startswith("|")]
                if rows := [[html.unescape(text.strip()) for text in row] for row in rows]:
                    frame = pd.DataFrame(rows[2:], columns=rows[0])
                    groups = frame.filter(GROUP_HEADINGS)
                    tables.append(table(frame.assign(**groups.mask(groups == "").ffill())))
    assert len(tables) > 50 and faults(tables, tmp_path) == []
