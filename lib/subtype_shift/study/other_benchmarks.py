"""The other benchmarks that a chapter shows beside the study's own."""

from subtype_shift.data.benchmarks import BENCHMARKS
from subtype_shift.runs import Run
from subtype_shift.study.study import Study

SHARED_SETTINGS = {
    *("models", "alpha", "bins", "resamples", "corruption_images", "corruption_seed", "runs_dir")
}
LARGE_CONTROLS = {"cheap_model": "resnet50", "backbone": "resnet50.a1_in1k"}


def with_other_benchmarks(study: Study) -> list[Study]:
    """List the study, and then a study of the finished runs on each other benchmark.

    The others are the entries of its grid. A study of a public benchmark also gets the runs of the
    same models on the other public benchmarks.
    """
    candidates = study.members[1:]
    public = {k: v for k, v in BENCHMARKS.items() if v.standing in ("paper", "extension")}
    if study.benchmark in public and not (study.calibrators or study.scores):
        shared = study.model_dump(include=SHARED_SETTINGS)
        for name, benchmark in public.items():
            controls = LARGE_CONTROLS if benchmark.image_size == 224 else {}
            candidates.append(Study.from_values({"benchmark": name} | shared | controls))
    found = {study.benchmark: study}
    for other in candidates:
        if other.benchmark not in found and (runs := other.finished()):
            found[other.benchmark] = other.varied(models=[run.record.spec.model for run in runs])
    return list(found.values())


def runs_to_show(study: Study) -> list[Run]:
    """List the study's runs, and then the finished runs of `with_other_benchmarks`."""
    return study.runs() + [run for s in with_other_benchmarks(study)[1:] for run in s.finished()]
