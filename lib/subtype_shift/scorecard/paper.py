"""The numbers that the paper reports. None of them is ours."""

import math
import re
from functools import cache
from typing import NamedTuple

import pandas as pd
import yaml

from subtype_shift.data.benchmarks import BENCHMARKS
from subtype_shift.errors import SubtypeShiftError, unknown
from subtype_shift.locations import PROJECT
from subtype_shift.runs.model_names import BUILT_IN
from subtype_shift.scorecard.quantities import POINTS, QUANTITIES, quantity

ARCHITECTURES = ("alexnet", "resnet18", "resnet50", "vit_b_16", "convnext_tiny")


def architectures(benchmark: str, which: str = "all") -> list[str]:
    """The models that "all", "primary", "any" or a model's own name stands for."""
    trained = ["alexnet", "resnet18"] if benchmark == "cifar100" else list(ARCHITECTURES)
    primary = ["resnet18" if benchmark == "cifar100" else "resnet50"]
    return {"all": trained, "any": trained, "primary": primary}.get(which, [which])


class Claim(NamedTuple):
    topic: str
    where: str
    benchmarks: tuple[str, ...]
    models: str
    quantity: str
    text: str  # as in claims.yml, to keep the paper's precision

    @property
    def cells(self) -> list[tuple[str, str]]:
        """Each (benchmark, architecture) that the claim is about."""
        return [(b, model) for b in self.benchmarks for model in architectures(b, self.models)]

    @property
    def span(self) -> tuple[float, float]:
        ends = self.text.replace("true", "1").split("..")
        scale = 100 if quantity(self.quantity).unit == POINTS else 1
        return float(ends[0] or -math.inf) / scale, float(ends[-1]) / scale

    @property
    def scope(self) -> str:
        titles = [BENCHMARKS[benchmark].title for benchmark in self.benchmarks]
        where = "all five benchmarks" if len(titles) == 5 else ", ".join(titles)
        if len(titles) == 4 and "cifar100" not in self.benchmarks:
            where = "the four large benchmarks"
        primary = "ResNet-50 (ResNet-18 for CIFAR-100)"
        models = {"all": "every model", "primary": primary, **BUILT_IN}
        return f"{where}; {models[self.models]}" if self.models in models else where

    @property
    def with_unit(self) -> str:
        """For a table whose CSV has our values as fractions."""
        return f"{self}%" if quantity(self.quantity).unit == POINTS else str(self)

    def __str__(self) -> str:
        text = "≤ " + self.text[2:] if self.text.startswith("..") else self.text
        text = re.sub(r"(?<![\d.])\d{4,}", lambda count: f"{int(count[0]):,}", text)
        return text.replace("true", "1 (true)").replace("-", "−").replace("..", "–")


@cache
def statements() -> list[Claim]:
    content = (PROJECT / "params" / "paper" / "claims.yml").read_bytes()
    found = []
    for topic, entries in yaml.load(content, yaml.BaseLoader).items():  # every value stays text
        for entry in entries:
            rows = [dict(zip(entry["columns"], row, strict=True)) for row in entry.get("rows", [])]
            for row in rows or [entry | entry["says"]]:
                about = topic, entry["where"], tuple(row["benchmarks"].split()), row["models"]
                names = entry.get("says") or entry["columns"][2:]
                found += [Claim(*about, name, row[name]) for name in names]
    return found


def widest(name: str) -> Claim:
    """The paper's statement about a quantity that covers most of its rows."""
    return max((c for c in statements() if c.quantity == name), key=lambda c: len(c.cells))


def claims(*quantities: str) -> pd.DataFrame:
    """List the paper's numbers for the named quantities, or for all of them.

    Returns:
        The paper's most specific statement for each `benchmark`, `model` and `quantity`, with the
        titles that `collect` gives. `least` and `most` are the ends of its range, and `value` is
        NaN unless they are equal. All three are fractions where the paper has percentage points.
        `paper` is the number as printed, `where` its place, and `scope` the runs that it is about.
    """
    if mistaken := sorted(set(quantities) - {claim.quantity for claim in statements()}):
        raise SubtypeShiftError(unknown("quantity", mistaken[0], QUANTITIES))
    table = pd.DataFrame(
        {"benchmark": BENCHMARKS[benchmark].title, "model": BUILT_IN[model]}
        | {"quantity": claim.quantity, "least": claim.span[0], "most": claim.span[1]}
        | {"paper": str(claim), "where": claim.where, "scope": claim.scope}
        for claim in sorted(statements(), key=lambda claim: len(claim.cells))
        if claim.quantity in quantities or not quantities
        for benchmark, model in claim.cells
    ).drop_duplicates(["benchmark", "model", "quantity"], ignore_index=True)
    table.insert(3, "value", table["least"].where(table["least"] == table["most"]))
    return table
