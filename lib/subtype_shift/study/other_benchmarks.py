"""The runs that a chapter shows beside the study's own: on other benchmarks and other splits."""

from __future__ import annotations

from typing import TYPE_CHECKING

from subtype_shift.data.benchmarks import BENCHMARKS
from subtype_shift.runs import Run
from subtype_shift.study.shipped import shipped_runs

if TYPE_CHECKING:
    from subtype_shift.study.study import Study

SPLITS_SHOWN = 10
SHARED_SETTINGS = {"models", "calibrators", "alpha", "bins", "resamples", "runs_dir"}
SHARED_SETTINGS |= {"corruption_images", "corruption_seed"}
LARGE_CONTROLS = {"cheap_model": "resnet50", "backbone": "resnet50.a1_in1k"}


def with_other_benchmarks(study: Study) -> list[Study]:
    """List the study, and then a study of the finished models on each other benchmark.

    The others are the entries of its grid. A study of a public benchmark also gets the same models
    on the other public benchmarks, unless it has scores of its own, which need checkpoints.
    """
    candidates = study.members[1:]
    public = {k: v for k, v in BENCHMARKS.items() if v.standing in ("paper", "extension")}
    if study.benchmark in public and not (study.scores or study.runs()[0].imported):
        shared = study.model_dump(include=SHARED_SETTINGS)
        for name, benchmark in public.items():
            controls = LARGE_CONTROLS if benchmark.image_size == 224 else {}
            candidates.append(study.from_values({"benchmark": name} | shared | controls))
    found = {study.benchmark: study}
    for other in (each for each in candidates if each.benchmark not in found):
        if models := [name for name in other.models if not other.varied(models=[name]).missing()]:
            found[other.benchmark] = other.varied(models=models)
    return list(found.values())


def runs_to_show(study: Study) -> list[Run]:
    """List the runs of `with_other_benchmarks`, on all their splits. As another benchmark, the
    shipped Tiny-ImageNet is shown by the paper's five architectures at 224 px."""
    runs = with_next_splits(study)
    for other in with_other_benchmarks(study)[1:]:
        found = with_next_splits(other)
        replaced = other.benchmark == "tiny-imagenet" and all(run.shipped for run in found)
        runs += shipped_runs("architectures") if replaced else found
    return runs


def with_next_splits(study: Study) -> list[Run]:
    """List the study's runs, and those with the same settings on the next nine split seeds, where
    they exist. A study that fixes its splits gets no others, and nor does one with scores of its
    own, which need checkpoints."""
    runs = study.runs()
    if study.split_seeds or study.manifest or study.scores:
        return runs
    later = range(study.split_seed + 1, study.split_seed + SPLITS_SHOWN)
    return runs + study.varied(split_seeds=later).finished()
