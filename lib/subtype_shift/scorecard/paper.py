"""The numbers that the paper reports. None of them is ours."""

import math
import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import pandas as pd
import yaml

from subtype_shift.locations import PROJECT

BENCHMARK_TITLES = {
    "cifar100": "CIFAR-100",
    "imagenet25": "IN-25",
    "living17": "Living-17",
    "nonliving26": "Nonliving-26",
    "inat25": "iNat-25",
}
ARCHITECTURES = {
    "alexnet": "AlexNet",
    "resnet18": "ResNet-18",
    "resnet50": "ResNet-50",
    "vit_b_16": "ViT-B/16",
    "convnext_tiny": "ConvNeXt-T",
}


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
        return float(ends[0] or -math.inf), float(ends[-1])

    @property
    def scope(self) -> str:
        titles = [BENCHMARK_TITLES[benchmark] for benchmark in self.benchmarks]
        where = "all five benchmarks" if len(titles) == 5 else ", ".join(titles)
        if len(titles) == 4 and "cifar100" not in self.benchmarks:
            where = "the four large benchmarks"
        primary = "ResNet-50 (ResNet-18 for CIFAR-100)"
        models = {"all": "every model", "primary": primary, **ARCHITECTURES}
        return f"{where}; {models[self.models]}" if self.models in models else where

    def __str__(self) -> str:
        text = "≤ " + self.text[2:] if self.text.startswith("..") else self.text
        text = re.sub(r"(?<![\d.])\d{4,}", lambda count: f"{int(count[0]):,}", text)
        return text.replace("true", "1 (true)").replace("-", "−").replace("..", "–")


@cache
def claims() -> list[Claim]:
    content = (PROJECT / "params" / "paper" / "claims.yml").read_bytes()
    topics = yaml.load(content, yaml.BaseLoader)  # which reads every value as text
    return [
        Claim(topic, entry["where"], tuple(benchmarks.split()), models, quantity, text)
        for topic, entries in topics.items()
        for entry in entries
        for benchmarks, models, says in _statements(entry)
        for quantity, text in says.items()
    ]


def _statements(entry: dict[str, Any]) -> Iterator[tuple[str, str, dict[str, str]]]:
    if "says" in entry:
        yield entry["benchmarks"], entry["models"], entry["says"]
    for benchmarks, models, *values in entry.get("rows", []):
        yield benchmarks, models, dict(zip(entry["columns"][2:], values, strict=True))


def claim(quantity: str, benchmark: str, model: str) -> Claim | None:
    """The paper's most specific statement about this benchmark and architecture."""
    found = [c for c in claims() if c.quantity == quantity and (benchmark, model) in c.cells]
    return min(found, key=lambda c: len(c.cells), default=None)


def widest(quantity: str) -> Claim:
    """The paper's statement that covers most of its rows."""
    return max((c for c in claims() if c.quantity == quantity), key=lambda c: len(c.cells))


def single_values(*quantities: str) -> pd.DataFrame:
    """A row for each benchmark and architecture for which the paper prints all these quantities."""
    singles = [c for c in claims() if c.quantity in quantities and len(c.cells) == 1]
    found = {q: {c.cells[0]: c.span[0] for c in singles if c.quantity == q} for q in quantities}
    return pd.DataFrame(found).dropna()


def with_numbers(template: str) -> str:
    """Fill in the paper's numbers. "{quantity}" is its widest range, "{quantity on benchmark}" is
    the range of the single values that it prints there, and "{a minus b}" is a difference."""

    def claims_of(field: str) -> list[Claim]:
        quantity, _, benchmark = field.partition(" on ")
        if not benchmark:
            return [widest(quantity)]
        printed = (claim(quantity, benchmark, model) for model in architectures(benchmark))
        return sorted((c for c in printed if c and len(c.cells) == 1), key=lambda c: c.span)

    def numbers(field: re.Match[str]) -> str:
        first, *subtracted = map(claims_of, field[1].split(" minus "))
        if subtracted:
            return f"{first[0].span[0] - subtracted[0][0].span[0]:g}".replace("-", "−")
        ends = dict.fromkeys(map(str, (first[0], first[-1])))
        return "–".join(ends).replace("–", " to ").replace("≤", "at most")

    return re.sub(r"\{(.+?)\}", numbers, template)
