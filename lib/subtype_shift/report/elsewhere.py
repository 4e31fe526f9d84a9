"""The other benchmarks, which every chapter shows after its own."""

from collections.abc import Sequence

from IPython.display import Markdown, display

from subtype_shift.data.benchmarks import BENCHMARKS
from subtype_shift.report.display import banner, listed, say, standing
from subtype_shift.runs import Run
from subtype_shift.scorecard.paper import ARCHITECTURES
from subtype_shift.study import Study

ANALYSIS = {"alpha", "bins", "resamples", "corruption_images", "corruption_seed", "runs_dir"}
PUBLIC = ("paper", "extension")
LEADING_LAST = sorted(ARCHITECTURES, key="resnet50".__eq__)


def elsewhere(study: Study) -> list[Study]:
    """A study of the finished runs on each other benchmark: as the grid sets it, or else as usual.
    A site about anything but a public benchmark shows only its own grid."""
    candidates = study.members[1:]
    if BENCHMARKS[study.benchmark].standing in PUBLIC:
        public = [name for name, benchmark in BENCHMARKS.items() if benchmark.standing in PUBLIC]
        candidates += [_usual(name, study) for name in public]
    found: dict[str, Study] = {}
    for other in candidates:
        if other.benchmark not in (study.benchmark, *found) and (runs := other.finished()):
            found[other.benchmark] = other.varied(models=[run.record.spec.model for run in runs])
    return list(found.values())


def _usual(benchmark: str, study: Study) -> Study:
    large = {"cheap_model": "resnet50", "backbone": "resnet50.a1_in1k"}
    settings = large if BENCHMARKS[benchmark].image_size == 224 else {}
    return Study(benchmark=benchmark, models=tuple(LEADING_LAST)).varied(
        **settings, **study.model_dump(include=ANALYSIS)
    )


def introduction(others: list[Study]) -> Markdown:
    if not others:
        return say("This study has runs on no other benchmark.")
    return say(f"The same, in brief, on {listed(standing(other.runs()) for other in others)}.")


def back_home(study: Study, others: list[Study]) -> str:
    """Opens a chapter's answer, which could be taken for the last of the others'."""
    return f"Back on **{standing(study.runs())}**:" if others else ""


def section(other: Study, *outputs: object, runs: Sequence[Run] = ()) -> None:
    """Show tables, figures and sentences under the benchmark's name. Give the `runs` behind them
    if those are not the study's own."""
    runs = runs or other.runs()
    shown = [output for output in outputs if getattr(output, "data", None) != ""]
    display(say(f"### {standing(runs)}", str(banner(runs).data)), *shown)
