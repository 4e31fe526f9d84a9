"""The second look on the page: a table and a computed sentence for each point."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import yaml

from subtype_shift.analysis import ranking
from subtype_shift.analysis.breakdowns import by_subtype
from subtype_shift.analysis.calibrators import Temperature
from subtype_shift.analysis.detection import novelty_auroc
from subtype_shift.analysis.diversity import by_supertype, spearman
from subtype_shift.analysis.gaps import compare, split_metrics
from subtype_shift.analysis.second_look import (
    share_in_overconfident_bins,
    share_reordered,
    weights_at_accuracy,
)
from subtype_shift.locations import PROJECT
from subtype_shift.report.display import number, points
from subtype_shift.runs import Run
from subtype_shift.scorecard import paper


def reordering(runs: Sequence[Run]) -> pd.DataFrame:
    """On the unseen split, as the temperature changes."""
    rows = []
    for run in runs:
        temperatures = {
            "none": Temperature(1.0),
            "fitted on seen-val": Temperature.fit(run.predictions("seen_val")),
            "oracle": Temperature.fit(run.unseen),
        }
        for name, temperature in temperatures.items():
            scaled = temperature(run.unseen)
            metrics = split_metrics(scaled)
            ranks = (number(float(metrics[m]), 4) for m in ("auroc", "aurc"))
            label = f"{number(temperature.value, 2)} ({name})"
            rows.append((run.title, label, points(share_reordered(run.unseen, scaled)), *ranks))
    columns = ["Model", "Temperature", "Pairs reordered (%)", "Failure AUROC", "AURC"]
    return pd.DataFrame(rows, columns=columns)


def reordering_finding(run: Run) -> str:
    scaled = Temperature.fit(run.unseen)(run.unseen)
    seen, before, after = (float(split_metrics(s)["auroc"]) for s in (run.seen, run.unseen, scaled))
    if np.isnan(seen + before):
        return f"For **{run.title}**, failure AUROC is undefined on one of the splits."
    small = abs(after - before) < abs(seen - before) / 4
    return (
        f"For **{run.title}**, the oracle temperature moves unseen AUROC by "
        f"{number(after - before)}, against a fall of {number(seen - before)} from seen to unseen. "
        + (
            "The paper's conclusion stands, though not exactly for its reason."
            if small
            else "That is too much to ignore."
        )
    )


def aurc_steps(run: Run) -> pd.DataFrame:
    """Seen; seen with its errors made as common as on unseen; and unseen."""
    accuracy = float(run.unseen.weights @ run.unseen.correct)
    steps = {
        "seen": (run.seen, run.seen.weights),
        "seen, at unseen accuracy": (run.seen, weights_at_accuracy(run.seen, accuracy)),
        "unseen": (run.unseen, run.unseen.weights),
    }
    rows = {}
    for name, (split, weights) in steps.items():
        arguments = split.log_odds, split.correct, weights
        aurc = ranking.aurc(*arguments)
        excess = aurc - ranking.best_aurc(split.correct, weights)
        rows[name] = [ranking.auroc(*arguments), aurc, excess, ranking.augrc(*arguments)]
    return pd.DataFrame(rows, ["AUROC", "AURC", "Excess AURC", "AUGRC"], dtype=float).T


def aurc_table(runs: Sequence[Run]) -> pd.DataFrame:
    steps = pd.concat({run.title: aurc_steps(run) for run in runs}, names=["Model", "Split"])
    return steps.map(number).reset_index()


def aurc_finding(run: Run) -> str:
    seen, reweighted, unseen = aurc_steps(run)["AURC"]
    if not (np.isfinite(reweighted) and unseen > seen):
        return f"For **{run.title}**, there is no rise in AURC that can be divided up."
    return (
        f"For **{run.title}**, the error rate alone accounts for "
        f"{(reweighted - seen) / (unseen - seen):.0%} of the rise in AURC."
    )


def identity_table(runs: Sequence[Run], bins: int) -> pd.DataFrame:
    rows = []
    for run in runs:
        gap = compare(run.seen, run.unseen, bins, resamples=0)["value"]["gaps"]
        gaps = (
            gap["accuracy"] - gap["confidence"],
            gap["calibration"],
            gap["calibration_equal_mass"],
        )
        shares = (share_in_overconfident_bins(split, bins) for split in (run.seen, run.unseen))
        rows.append((run.title, *map(points, gaps), *map(points, shares)))
    columns = ["Accuracy gap − confidence gap", "Calibration gap", "With equal-mass bins"]
    over = [f"{side} images in overconfident bins (%)" for side in ("Seen", "Unseen")]
    return pd.DataFrame(rows, columns=["Model", *columns, *over])


def prior_finding(run: Run, bins: int) -> str:
    tables = [by_supertype(run, bins, correct_prior) for correct_prior in (False, True)]
    before, after = (number(spearman(table, "seen_subtypes")[0], 2) for table in tables)
    spans = [table.groupby("seen_subtypes")["overconfidence"].mean() for table in tables]
    first, second = (points(span.iloc[0] - span.iloc[-1]) for span in spans)
    return (
        f"For **{run.title}**, correcting the prior takes ρ from {before} to {after}. The "
        f"supertypes with fewest seen subtypes are {first} points more overconfident than those "
        f"with most before it, and {second} after."
    )


def largest_gaps() -> pd.DataFrame:
    """From the paper's own Table 6."""
    rows = []
    for benchmark in ("living17", "nonliving26"):
        theirs = {
            title: found.span[0]
            for model, title in paper.ARCHITECTURES.items()
            if (found := paper.claim("calibration_gap", benchmark, model))
        }
        largest = max(theirs, key=theirs.__getitem__)
        rows.append(
            {"The paper's": paper.BENCHMARK_TITLES[benchmark], **theirs, "Largest": largest}
        )
    return pd.DataFrame(rows)


def overlap(scratch: Run, backbone: Run) -> pd.DataFrame:
    """Unseen subtypes by whether ImageNet-1K "has" or "lacks" them: the accuracy that pretraining
    gains, and how detectable they are. Empty without a list for the benchmark."""
    lists = yaml.safe_load((PROJECT / "params" / "lists" / "outside_imagenet.yml").read_bytes())
    absent = np.isin(backbone.unseen.subtypes, lists.get(scratch.record.split.benchmark, []))
    rows = {}
    if absent.any() and not absent.all():
        for label, chosen in {"has": ~absent, "lacks": absent}.items():
            old, new = (run.unseen.select(chosen) for run in (scratch, backbone))
            gain = by_subtype(new)["accuracy"] - by_subtype(old)["accuracy"]
            related = backbone.seen.select(np.isin(backbone.seen.labels, new.labels))
            scores = related.scores["mahalanobis"], new.scores["mahalanobis"]
            auroc = float(novelty_auroc(*scores, related.weights, new.weights))
            rows[label] = [len(gain), gain.mean(), gain.std() / len(gain) ** 0.5, auroc]
    return pd.DataFrame(rows, ["count", "gain", "error", "auroc"]).T


def overlap_table(groups: pd.DataFrame) -> pd.DataFrame:
    rows = [
        (f"ImageNet-1K {label} it", int(count), f"{points(gain)} ± {points(error)}", number(auroc))
        for label, count, gain, error, auroc in groups.itertuples()
    ]
    columns = ["Subtypes", "Accuracy gained by pretraining", "Mahalanobis AUROC, pretrained"]
    return pd.DataFrame(rows, columns=["Unseen subtype", *columns])


def overlap_finding(groups: pd.DataFrame) -> str:
    if groups.empty:
        return ""
    extra, error = groups["gain"]["has"] - groups["gain"]["lacks"], np.hypot(*groups["error"])
    reading = "a sign" if extra > 2 * error else "no clear sign"
    return (
        f"The gain on subtypes that ImageNet-1K has, less the gain on the others, is "
        f"{points(extra)} ± {points(error)} points: {reading} that familiarity explains it."
    )
