"""What a notebook shows, as Markdown, which nbval compares and every viewer renders offline."""

import sys
from collections.abc import Iterator, Sequence
from typing import Literal

import pandas as pd
from IPython.display import Markdown, display

from subtype_shift.analysis.repeats import ESTIMATE, MODEL, over_repeats
from subtype_shift.report.tables import table
from subtype_shift.report.text import escape, listed
from subtype_shift.runs import Run, benchmark_of

__all__ = ["banner", "by_model", "require", "say", "table"]


def say(*paragraphs: str) -> Markdown:
    """Show paragraphs of Markdown. Empty ones are left out."""
    return Markdown("\n\n".join(paragraph for paragraph in paragraphs if paragraph))


def require(condition: object, *reasons: str) -> None:
    """End a notebook early unless `condition` is true, and show the reasons as Markdown.
    papermill counts that as success."""
    if not condition:
        display(say(*reasons))
        sys.exit(0)


def by_model(estimates: pd.DataFrame, *keys: str) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield "**MODEL** on BENCHMARK", and that model's estimates indexed by `keys`.

    Repeated runs are averaged by `over_repeats`.
    """
    averaged = over_repeats(estimates)
    for (benchmark, model), rows in averaged.groupby(MODEL, sort=False):
        found = rows.set_index(list(keys))[ESTIMATE]
        yield f"**{escape(model)}** on {escape(benchmark)}", found.sort_index()


def banner(runs: Sequence[Run], needs: Literal["images", "seen_val"] | None = None) -> Markdown:
    """Say which runs a page is computed from, and whether they can reproduce the paper.

    If one of them lacks what the page `needs`, as an imported run may, the notebook ends there.
    """
    for run in runs if needs else ():
        if not (run.has_images if needs == "images" else run.has_split("seen_val")):
            lacking = "images" if needs == "images" else "`seen_val` rows"
            require(
                False,
                str(banner(runs).data),
                f"**This page needs {lacking}**, and {escape(run.title)} was imported as a table "
                "of predictions without them.",
            )
    lines: list[str] = []
    for source in dict.fromkeys(run.source for run in runs):
        members = [run for run in runs if run.source == source]
        models = listed(dict.fromkeys(map(_model_and_recipe, members)))
        splits = _seeds("split", {run.record.split.seed for run in members})
        seeds = _seeds("training", {run.record.spec.seed for run in members})
        if not lines and not members[0].imported:
            splits += " (a split seed draws the subtypes that are seen in training)"
        line = (
            f"> Computed from runs of {models} on **{escape(source)}**, with {splits} and {seeds}."
        )
        repeats = {(run.record.split.seed, run.record.spec.seed) for run in members}
        present = {(run.title, run.record.split.seed, run.record.spec.seed) for run in members}
        if len(present) < len(repeats) * len({run.title for run in members}):
            line += " Not every model has every seed."
        if any(run.synthetic or run.scaled_down for run in members):
            synthetic = any(run.synthetic for run in members)
            reason = "synthetic data" if synthetic else "less data or training than usual"
            line += f" **These runs use {reason}, so they do not count as reproducing the paper.**"
        elif benchmark_of(members[0]).standing != "paper":
            line += " The paper does not use this benchmark."
        if any(run.auxiliary for run in members):
            line += " **Here “unseen” means seen subtypes that were held out of training.**"
        lines.append(line)
    return Markdown("\n>\n".join(lines))


def _model_and_recipe(run: Run) -> str:
    if run.imported:
        return escape(run.title)
    protocol = ", two-stage" if run.record.spec.protocol == "two_stage" else ""
    named = f"{escape(run.title)} ({run.record.spec.recipe.epochs} epochs{protocol})"
    return named.replace(") (", ", ")  # a title may end in brackets of its own


def _seeds(kind: str, seeds: set[int]) -> str:
    if len(seeds) > 3 and max(seeds) - min(seeds) == len(seeds) - 1:
        return f"{kind} seeds {min(seeds)} to {max(seeds)}"
    return f"{kind} {'seeds' if len(seeds) > 1 else 'seed'} {listed(map(str, sorted(seeds)))}"
