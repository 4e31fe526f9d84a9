"""RQ2's tables and conclusions."""

from collections.abc import Mapping

import pandas as pd

from subtype_shift.analysis.matching import Matching
from subtype_shift.corruptions.constants import FAMILIES, FAMILY_OF, NAMES
from subtype_shift.data.benchmarks import BENCHMARKS
from subtype_shift.data.sweeps import SWEEP_IMAGES
from subtype_shift.report.display import estimate, listed, plain, points, standing
from subtype_shift.runs import Run
from subtype_shift.scorecard import paper

Matchings = Mapping[Run, Matching]
MATCHED_COLUMNS = ["Confidence lost", "More than subtype shift"]


def sample_note(matchings: Matchings) -> str:
    run, result = next(iter(matchings.items()))
    text = f"Every arm is the same {result.images:,} of the {len(run.seen):,} test-seen images."
    if result.images < min(SWEEP_IMAGES, len(run.seen)):
        text += f" **That is a scaled-down sample:** a full one has {SWEEP_IMAGES:,}."
    benchmark = run.record.split.benchmark
    if new := [
        r.title
        for r in matchings
        if not paper.claim("corruption_loss", benchmark, r.record.spec.model)
    ]:
        text += (
            f" **This page is an extension:** the paper does not run RQ2 for {listed(new)} on "
            f"{BENCHMARKS[benchmark].title}, but for ResNet-50 on its four large benchmarks."
        )
    return text


def _matched(result: Matching, name: str) -> list[str]:
    if pd.isna(result[name]["value"]):
        return ["not matched", "–"]
    return [estimate(result[name]), estimate(result[f"{name} excess"])]


def headline_table(matchings: Matchings) -> pd.DataFrame:
    rows = [
        (
            run.title,
            estimate(result["accuracy_loss"]),
            estimate(result["subtype"]),
            f"{len(result.matched)} of {len(NAMES)}",
            *_matched(result, "all"),
        )
        for run, result in matchings.items()
    ]
    columns = ["Accuracy lost", "Confidence lost: subtype shift", "Matched"]
    return pd.DataFrame(rows, columns=["Model", *columns, "Confidence lost: corruption", "Excess"])


def corruption_table(matchings: Matchings) -> pd.DataFrame:
    rows = [
        (run.title, plain(name), FAMILY_OF[name], *_matched(result, name))
        for run, result in matchings.items()
        for name in result.matched
    ]
    return pd.DataFrame(rows, columns=["Model", "Corruption", "Family", *MATCHED_COLUMNS])


def family_table(matchings: Matchings) -> pd.DataFrame:
    """With a ratio that needs no matching, so that the corruptions left out are seen too."""
    rows: list[tuple[str, ...]] = []
    for run, result in matchings.items():
        shift = _ratio(result["subtype"]["value"], result["accuracy_loss"]["value"])
        rows.append((run.title, "*subtype shift*", "–", estimate(result["subtype"]), "–", shift))
        for family, names in FAMILIES.items():
            count = f"{len(set(names) & set(result.matched))} of {len(names)}"
            total = result.curves.loc[list(names)].mean()
            ratio = _ratio(total["confidence_loss"], total["accuracy_loss"])
            rows.append(("", family, count, *_matched(result, family), ratio))
    columns = ["Model", "Family", "Matched", *MATCHED_COLUMNS, "Ratio, all severities"]
    return pd.DataFrame(rows, columns=columns)


def _ratio(confidence_loss: float, accuracy_loss: float) -> str:
    return f"{confidence_loss / accuracy_loss:z.2f}" if accuracy_loss > 1e-12 else "no loss"


def left_out(matchings: Matchings) -> pd.DataFrame:
    rows = []
    for run, result in matchings.items():
        target = result["accuracy_loss"]["value"]
        for name in (name for name in NAMES if name not in result.matched):
            losses = result.curves["accuracy_loss"][name]
            why = (
                "too mild at every severity" if losses.max() < target else "too harsh at every one"
            )
            why = why if target > 1e-12 else "there is no loss to match"
            reach = f"{points(losses.min())} to {points(losses.max())}"
            rows.append((run.title, plain(name), reach, points(target), why))
    return pd.DataFrame(rows, columns=["Model", "Corruption", "Accuracy lost", "Target", "Why"])


def curve_table(result: Matching) -> pd.DataFrame:
    """Accuracy lost / confidence lost, a severity to a column."""
    cells = result.curves.map(points).agg(" / ".join, axis=1).unstack().loc[list(NAMES)]
    return cells.rename(index=plain, columns=str).reset_index(names="Corruption")


def beside_paper(matchings: Matchings) -> pd.DataFrame:
    rows = []
    for benchmark, _ in paper.widest("mean_subtype_loss").cells:
        names = ("matched_corruptions", "subtype_loss", "corruption_loss")
        theirs = [str(paper.claim(name, benchmark, "resnet50")) for name in names]
        rows.append(("The paper's", paper.BENCHMARK_TITLES[benchmark], "ResNet-50", *theirs))
    for run, result in matchings.items():
        corruption = points(result["all"]["value"]) if result.matched else "not matched"
        ours = str(len(result.matched)), points(result["subtype"]["value"]), corruption
        rows.append(("Ours", standing([run]), run.title, *ours))
    columns = ["Whose", "Benchmark", "Model", "Matched", "Subtype shift", "Corruption"]
    return pd.DataFrame(rows, columns=columns)


def finding(run: Run, result: Matching) -> str:
    target, subtype, excess = result["accuracy_loss"], result["subtype"], result["all excess"]
    if target["value"] <= 1e-12:
        return (
            f"Subtype shift costs **{run.title}** no accuracy, so there is nothing to match. "
            "The curves above still show what each corruption costs."
        )
    text = (
        f"Subtype shift costs **{run.title}** {points(target['value'])} points of accuracy and "
        f"{points(subtype['value'])} of confidence."
    )
    if not result.matched:
        return text + (
            " No corruption has two adjacent severities that bracket this loss of accuracy, and "
            "we do not extrapolate, so there is no matched comparison. See the curves above."
        )
    text += (
        f" At that loss of accuracy, the {len(result.matched)} of 15 corruptions that reach it "
        f"cost {points(result['all']['value'])} on average, an excess of {estimate(excess)}. "
    )
    if excess["low"] > 0:
        text += "The model reacts more to corruption, as in the paper."
    elif excess["high"] < 0:
        text += (
            "The model reacts *less* to corruption, which is the opposite of the paper's result."
        )
    else:
        text += "That is not clear of zero, so this run does not confirm the paper's result."
    excesses = {plain(name): result[f"{name} excess"] for name in result.matched}
    if level := [name for name, row in excesses.items() if row["low"] <= 0 <= row["high"]]:
        text += f" Taken singly, {listed(level)} cannot be told from subtype shift."
    if lower := [name for name, row in excesses.items() if row["high"] < 0]:
        text += f" Clearly less confidence is lost to {listed(lower)} than to subtype shift."
    return text
