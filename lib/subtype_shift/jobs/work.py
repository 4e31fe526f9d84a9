"""What a job does for a study: train its runs, and score their novelty."""

from functools import partial

from subtype_shift.jobs.feature_scores import run_detectors
from subtype_shift.runs import Run
from subtype_shift.runs.store import exclusive
from subtype_shift.study import Study
from subtype_shift.study.dataset import Dataset, located, remember
from subtype_shift.training.device import choose_device
from subtype_shift.training.machine import ANY_MACHINE, Machine
from subtype_shift.training.pipeline import train_run


def train(study: Study, machine: Machine = ANY_MACHINE) -> list[Run]:
    """Finish each run in the study's store: start it, resume it, repair it or just return it."""
    choose_device(machine.device)  # before a download, not after
    runs = []
    for repeat in study.repeats:
        dataset = Dataset(located(repeat))
        remember(dataset.study)
        images = partial(dataset.decoded, machine)
        runs += [train_run(dataset.manifest, s, study.store, images, machine) for s in repeat.specs]
    return runs


def detect(study: Study, machine: Machine = ANY_MACHINE) -> None:
    """Add the remedies' novelty scores to each of the study's runs that lacks them."""
    for run in study.finished():
        if not run.has_detectors:
            catalog = study.images_for(run, "Scoring novelty", machine)
            with exclusive(run.folder):
                run_detectors(run, catalog, choose_device(machine.device), machine.cache(run.store))
