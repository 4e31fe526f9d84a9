"""What a notebook shows, as Markdown, which nbval compares and every viewer renders offline."""

import sys
from collections.abc import Sequence
from typing import Literal

from IPython.display import Markdown, display

from subtype_shift.report.tables import table
from subtype_shift.report.text import escape, listed
from subtype_shift.runs import Run
from subtype_shift.runs.recipes import TUNABLE, usual_recipe

__all__ = ["banner", "require", "say", "table"]

MOST_NAMED = 3  # models of one benchmark; a banner counts any more


def say(*paragraphs: str) -> Markdown:
    """Show paragraphs of Markdown. Empty ones are left out."""
    return Markdown("\n\n".join(paragraph for paragraph in paragraphs if paragraph))


def require(condition: object, *reasons: str) -> None:
    """End a notebook early unless `condition` is true, and show the reasons as Markdown.
    papermill counts that as success."""
    if not condition:
        display(say(*reasons))
        sys.exit(0)


def banner(runs: Sequence[Run], needs: Literal["images", "seen_val"] | None = None) -> Markdown:
    """Say in one line which runs a page is computed from, and if they cannot reproduce the paper.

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
    sources = dict.fromkeys(run.source for run in runs)
    parts = dict(_on_benchmark([run for run in runs if run.source == name]) for name in sources)
    if len(seeds := set(parts.values())) == 1:
        line = f"> Computed from {'; '.join(parts)} ({seeds.pop()})."
    else:
        line = f"> Computed from {'; '.join(f'{what} ({how})' for what, how in parts.items())}."
    if reduced := [run for run in runs if run.synthetic or run.scaled_down]:
        which = "These" if len(reduced) == len(runs) else "Some of these"
        synthetic = any(run.synthetic for run in reduced)
        reason = "synthetic data" if synthetic else "less data or training than usual"
        line += f" **{which} runs use {reason}, so they do not count as reproducing the paper.**"
    if any(run.auxiliary for run in runs):
        line += " **Here “unseen” means seen subtypes that were held out of training.**"
    return Markdown(line if runs else "")


def experiment_name(run: Run) -> str:
    """The model's title, and what is unusual about its training."""
    if run.imported:
        return run.title
    spec = run.spec
    usual = usual_recipe(spec.model, spec.recipe.size, spec.protocol)
    changed = [name for name in TUNABLE if getattr(spec.recipe, name) != getattr(usual, name)]
    marks = [f"{name} = {getattr(spec.recipe, name)}" for name in changed]
    marks += ["two-stage"] * (spec.protocol == "two_stage")
    return f"{run.title} ({', '.join(marks)})" if marks else run.title


def _on_benchmark(runs: Sequence[Run]) -> tuple[str, str]:
    """Name one benchmark's models, and their seeds."""
    names = list(dict.fromkeys(map(experiment_name, runs)))
    models = f"{len(names)} models" if len(names) > MOST_NAMED else listed(map(escape, names))
    repeats = {(run.record.split.seed, run.spec.seed) for run in runs}
    notes = [_seeds("split", {split for split, _ in repeats})]
    if (seeds := {seed for _, seed in repeats}) != {0}:
        notes.append(_seeds("training", seeds))
    present = {(experiment_name(run), run.record.split.seed, run.spec.seed) for run in runs}
    if len(present) < len(repeats) * len(names):
        notes.append("not all for every model")
    return f"{models} on **{escape(runs[0].source)}**", ", ".join(notes)


def _seeds(kind: str, seeds: set[int]) -> str:
    if len(seeds) > 3 and max(seeds) - min(seeds) == len(seeds) - 1:
        return f"{kind} seeds {min(seeds)} to {max(seeds)}"
    return f"{kind} {'seeds' if len(seeds) > 1 else 'seed'} {listed(map(str, sorted(seeds)))}"
