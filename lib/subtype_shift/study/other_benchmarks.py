"""The runs that a chapter shows beside the study's own: on other benchmarks and other splits."""

from subtype_shift.data.benchmarks import BENCHMARKS
from subtype_shift.runs import Run
from subtype_shift.study.study import Study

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
            candidates.append(Study.from_values({"benchmark": name} | shared | controls))
    found = {study.benchmark: study}
    for other in (each for each in candidates if each.benchmark not in found):
        if models := [name for name in other.models if not other.varied(models=[name]).missing()]:
            found[other.benchmark] = other.varied(models=models)
    return list(found.values())


def runs_to_show(study: Study) -> list[Run]:
    """List the runs of `with_other_benchmarks`."""
    return [run for each in with_other_benchmarks(study) for run in each.runs()]


def with_next_splits(study: Study) -> list[Run]:
    """List the study's runs, with any that exist of the same models on the next two splits."""
    runs = study.runs()
    if study.split_seeds:
        return runs
    return (
        study.varied(split_seeds=range(study.split_seed, study.split_seed + 3)).finished() or runs
    )
