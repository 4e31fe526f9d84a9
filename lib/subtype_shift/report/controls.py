"""The controls on the page: the paper's Tables 6 and 7, and our repeats over seeds and splits."""

from collections.abc import Sequence
from itertools import batched

import pandas as pd
from IPython.display import Markdown

from subtype_shift.analysis.gaps import HEADLINE_GAPS, change_in_gaps, compare
from subtype_shift.analysis.matching import match
from subtype_shift.report.display import estimate, number, points, say
from subtype_shift.runs import Run
from subtype_shift.scorecard import paper
from subtype_shift.scorecard.evidence import novelty
from subtype_shift.study import Study
from subtype_shift.study.controls import finished, pretraining_pairs, protocols, repeats

Pair = tuple[Run, Run]


def not_run(variants: Sequence[Study], note: str = "", sweep: bool = False) -> Markdown:
    """The commands for those of a control's runs that are lacking. If none is, just `note`."""
    commands = [v.command("train", spec) for v in variants for spec in v.missing()]
    if sweep:
        commands += [
            v.command("corrupt", v.specs[0]) for v in variants if v.missing() or v.unswept()
        ]
    if not commands:
        return say(note)
    return say(
        note, "**Not run yet.** These commands fill it in:", "\n".join(["```", *commands, "```"])
    )


def protocol_pairs(study: Study) -> list[Pair]:
    """(direct, two-stage), for each model that has both."""
    pairs = (finished(pair) for pair in batched(protocols(study), 2))
    return [(pair[0], pair[1]) for pair in pairs if len(pair) == 2]


def compared_runs(study: Study) -> list[Run]:
    """Every run behind the chapter's tables."""
    pairs = [*protocol_pairs(study), *pretraining_pairs(study)]
    return [*(run for pair in pairs for run in pair), *finished(repeats(study))]


def paired_changes(pairs: Sequence[Pair], study: Study) -> dict[Pair, pd.DataFrame]:
    return {
        (a, b): change_in_gaps((a.seen, a.unseen), (b.seen, b.unseen), study.bins, study.resamples)
        for a, b in pairs
    }


def _values(run: Run, bins: int) -> pd.Series:
    return compare(run.seen, run.unseen, bins, resamples=0)["value"]


def table_6(changes: dict[Pair, pd.DataFrame], bins: int) -> pd.DataFrame:
    rows = []
    for pair, change in changes.items():
        values, record = [_values(run, bins) for run in pair], pair[0].record
        accuracies = (points(value["test_seen", "accuracy"]) for value in values)
        rows.append((pair[0].title, "Seen accuracy", *accuracies, "–", "–"))
        for gap in HEADLINE_GAPS:
            theirs = [
                paper.claim(f"{prefix}{gap}_gap", record.split.benchmark, record.spec.model)
                for prefix in ("", "two_stage_")
            ]
            ours = *(points(value["gaps", gap]) for value in values), estimate(change.T[gap])
            shown = " → ".join(map(str, theirs)) if all(theirs) else "–"
            rows.append(("", f"{gap.capitalize()} gap", *ours, shown))
    columns = ["Model", "Quantity", "Direct", "Two-stage", "Change", "The paper's"]
    return pd.DataFrame(rows, columns=columns)


def protocol_finding(pair: Pair, change: pd.DataFrame) -> str:
    gap, limit = change.T["calibration"], paper.widest("two_stage_change_size").span[1]
    return (
        f"Two stages change **{pair[0].title}**'s calibration gap by {estimate(gap)} points, which "
        f"is {'within' if abs(100 * gap['value']) < limit else 'beyond'} the {limit:g} that the "
        "paper calls neutral."
    )


def _table_7_column(run: Run, study: Study) -> dict[str, str]:
    value = _values(run, study.bins)
    column = {
        "Seen accuracy": points(value["test_seen", "accuracy"]),
        **{f"{gap.capitalize()} gap": points(value["gaps", gap]) for gap in HEADLINE_GAPS},
        "Mahalanobis AUROC": number(novelty(run)["mahalanobis_auroc"]),
    }
    ratios = {"Ratio: subtype shift": "subtype", "Ratio: matched corruption": "all"}
    if not run.has_sweep(study.sweep):
        return column | dict.fromkeys(ratios, "not run")
    loss = match(run.sweep(study.sweep), run.seen, run.unseen, resamples=0).estimates["value"]
    for label, name in ratios.items():
        defined = loss["accuracy_loss"] > 1e-12 and pd.notna(loss[name])
        column[label] = number(loss[name] / loss["accuracy_loss"], 2) if defined else "not matched"
    return column


def table_7(pair: Pair, study: Study) -> pd.DataFrame:
    frame = pd.DataFrame({f"Ours: {run.title}": _table_7_column(run, study) for run in pair})
    for title, prefix in (("from scratch", ""), ("pretrained", "pretrained_")):
        names = [prefix + label.lower().replace(" ", "_") for label in frame.index]
        theirs = [paper.claim(name, "imagenet25", "resnet50") for name in names]
        frame[f"The paper's: {title}"] = [
            str(c) if c and len(c.cells) == 1 else "–" for c in theirs
        ]
    return frame.reset_index(names="Quantity")


def pretraining_finding(pair: Pair, change: pd.DataFrame, bins: int) -> str:
    gap = change.T["calibration"]
    verb = (
        "narrows" if gap["high"] < 0 else "widens" if gap["low"] > 0 else "does not clearly change"
    )
    return (
        f"Against {pair[0].title} from scratch, the **pretrained backbone** {verb} the calibration "
        f"gap: the change is {estimate(gap)} points, which leaves "
        f"{points(_values(pair[1], bins)['gaps', 'calibration'])}. The accuracy gap changes by "
        f"{estimate(change.T['accuracy'])}, and the confidence gap by "
        f"{estimate(change.T['confidence'])}. The paper credits confidence that falls further, "
        f"which we {'also find' if change['low']['confidence'] > 0 else '**do not** find'}."
    )


def repeat_results(runs: Sequence[Run], study: Study) -> dict[Run, pd.DataFrame]:
    return {
        run: compare(run.seen, run.unseen, study.bins, study.resamples, headline_only=True)
        for run in runs
    }


def repeat_table(results: dict[Run, pd.DataFrame]) -> pd.DataFrame:
    rows = [
        (
            run.title,
            run.record.split.seed,
            run.record.spec.seed,
            points(result["value"]["test_seen", "accuracy"]),
            *(estimate(result.T["gaps", gap]) for gap in HEADLINE_GAPS),
        )
        for run, result in results.items()
    ]
    gaps = [f"{gap.capitalize()} gap" for gap in HEADLINE_GAPS]
    return pd.DataFrame(rows, columns=["Model", "Split", "Seed", "Seen accuracy", *gaps])


def repeat_finding(results: dict[Run, pd.DataFrame], study: Study) -> str:
    """The spread over seeds and the spread over splits, kept apart."""
    groups = {
        "training seeds": [run for run in results if run.record.split.seed == study.split_seed],
        "subtype splits": [run for run in results if run.record.spec.seed == study.seed],
    }
    sentences = []
    for varied, runs in groups.items():
        gaps = pd.Series([results[run]["value"]["gaps", "calibration"] for run in runs])
        if len(runs) > 1:
            sentences.append(
                f"Over {len(runs)} {varied}, **{runs[0].title}**'s calibration gap spans "
                f"{points(gaps.max() - gaps.min())} points, from {points(gaps.min())} to "
                f"{points(gaps.max())}."
            )
    return " ".join(sentences)
