"""The shipped studies that some chapters always show, whatever their parameters."""

from subtype_shift.locations import SHIPPED_RESULTS
from subtype_shift.runs import Run
from subtype_shift.runs.model_names import DINOV2
from subtype_shift.study import controls
from subtype_shift.study.study import Study

# The paper's five architectures, as adapted to small images.
ARCHITECTURES = ("alexnet", "resnet18", "resnet50_adapted", "convnext_tiny_adapted", "narrow_vit")
BACKBONES = (DINOV2, "resnet50.a1_in1k")
TEXT_AND_TABLES = {"clinc150": ("tf-idf", "minilm"), "nsl-kdd": ("boosting",)}


def five_architectures() -> Study:
    """The paper's five architectures, trained from scratch on Tiny-ImageNet."""
    return Study(
        benchmark="tiny-imagenet",
        models=ARCHITECTURES,
        images_per_subtype=250,
        runs_dir=SHIPPED_RESULTS,
    )


def frozen_backbones() -> Study:
    """A linear head on each frozen backbone, on CIFAR-100. Their sweeps are half the size."""
    return Study(
        models=BACKBONES,
        backbone_size=controls.OPINION_SIZE,
        corruption_images=1000,
        runs_dir=SHIPPED_RESULTS,
    )


def text_and_tables() -> list[Study]:
    """A study of each imported model."""
    return [
        Study(benchmark=benchmark, models=(model,), runs_dir=SHIPPED_RESULTS)
        for benchmark, models in TEXT_AND_TABLES.items()
        for model in models
    ]


def with_five_architectures(runs: list[Run]) -> list[Run]:
    """If `runs` include some of the shipped five, add the others. They have no corruption sweep."""
    five = five_architectures().finished()
    return list(dict.fromkeys([*runs, *five])) if set(runs) & set(five) else runs


def every_model() -> list[Run]:
    """List one run of each model on each dataset: its first split and seed, trained plainly."""
    cifar, tiny = Study(runs_dir=SHIPPED_RESULTS), five_architectures()
    studies = [cifar, controls.remedy_base(cifar), *controls.pretrained(cifar), frozen_backbones()]
    studies += [tiny, tiny.varied(models=[tiny.cheap_model]), *text_and_tables()]
    return controls.finished(studies)
