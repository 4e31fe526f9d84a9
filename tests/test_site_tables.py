"""On the site, the name of a group of rows takes a row in place of a column."""

import pandas as pd
from bs4 import BeautifulSoup

from subtype_shift.locations import PROJECT
from subtype_shift.report.tables import table
from subtype_shift.site.rendering import rendered
from subtype_shift.site.steps import BuildCache


def test_every_number_stays_under_its_group_and_heading(tmp_path):
    labels = pd.MultiIndex.from_product(
        [["B1", "B2"], ["M1", "M2"], ["x", "y"]], names=["benchmark", "model", "item"]
    )
    frame = pd.DataFrame({"n": range(8)}, labels).reset_index()
    frames = (frame, frame[::2], frame[::4])
    text = "\n\nText\n\n".join(["# Home", *(table(each).to_markdown() for each in frames)])
    book = {
        "_quarto.yml": b"project: {type: book, output-dir: _site}\nformat: html\n"
        b"filters: [filters.lua]\nbook: {title: T, chapters: [index.qmd]}",
        "filters.lua": (PROJECT / "site/filters.lua").read_bytes(),
        "index.qmd": text.encode(),
    }
    page = BeautifulSoup(rendered(book, "html", BuildCache(tmp_path))["index.html"], "html.parser")
    shown = [
        " | ".join(" ".join(row.get_text().split()) for row in each.select("tr"))
        for each in page.select("table")
    ]
    assert shown == [
        "Item N | B1 · M1 | x 0 | y 1 | B1 · M2 | x 2 | y 3 | "
        "B2 · M1 | x 4 | y 5 | B2 · M2 | x 6 | y 7",
        "Model Item N | B1 | M1 x 0 | M2 x 2 | B2 | M1 x 4 | M2 x 6",
        "Benchmark Model Item N | B1 M1 x 0 | B2 M1 x 4",
    ]
