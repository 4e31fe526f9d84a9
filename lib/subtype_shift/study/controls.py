"""The control experiments, each as the variants of a study that it compares.

A control uses only the first of a study's seeds and of its split seeds, but `remedies` uses all.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import batched
from typing import TYPE_CHECKING

from subtype_shift.runs import Run, benchmark_of
from subtype_shift.runs.recipes import TUNABLE, usual_recipe
from subtype_shift.specs import FOLDS

if TYPE_CHECKING:
    from subtype_shift.study.study import Study

K_VALUES = (1, 2, 3, 4)
LEADERBOARD = {"cheap_model": "resnet9_fast", "split_seeds": (3, 4, 5)}
OWN_TRAINING = ("label_smoothing", "subtype_loss", "loss", "augmentation", "mixing")
REMEDY_TRAININGS: dict[str, dict[str, object]] = {
    "label_smoothing": {"label_smoothing": 0.1},
    "subtype_loss": {"subtype_loss": 1},
    "focal": {"loss": "example_remedies.focal:loss"},
    "evidential": {"loss": "example_remedies.evidential:loss"},
    "mixup": {"mixing": "example_remedies.mixup:mix"},
    "between_subtypes": {"mixing": "example_remedies.between_subtypes:mix"},
    "outlier_exposure": {"mixing": "example_remedies.outlier_exposure:mix"},
}
ENSEMBLE_SIZE = 5
OPINION_SIZE = 112  # px, at least; eight of DINOv2's patches


def _first(study: Study, **changes: object) -> Study:
    return study.varied(seed=study.seed, split_seed=study.split_seed, **changes)


def protocols(study: Study) -> list[Study]:
    """Each from-scratch model, trained directly and then in two stages."""
    return [
        _first(study, models=[spec.model], protocol=protocol)
        for spec in study.specs
        if spec.protocol in ("direct", "two_stage")
        for protocol in ("direct", "two_stage")
    ]


def pretrained(study: Study) -> list[Study]:
    """The pretrained backbone. It keeps its own recipe, whatever the other models' is."""
    return [_first(study, models=[study.backbone], **dict.fromkeys(TUNABLE))]


def repeats(study: Study) -> list[Study]:
    """The cheap model, again with the next training seed, and again on the next two splits."""
    cheap = _first(study, models=[study.cheap_model])
    steps = () if _has_fixed_subtypes(study) else (1, 2)
    splits = [cheap.varied(split_seed=study.split_seed + step) for step in steps]
    return [cheap, cheap.varied(seed=study.seed + 1), *splits]


def longer(study: Study) -> list[Study]:
    """Each model that is trained from scratch, at four times its epochs, on three splits."""
    return [
        study.varied(models=[spec.model], epochs=4 * spec.recipe.epochs, **seeds)
        for spec in study.specs
        if spec.protocol == "direct"
        for seeds in ({"seed": study.seed, "split_seed": study.split_seed + n} for n in range(3))
    ]


def uneven(study: Study) -> list[Study]:
    """The cheap model on a split whose supertypes differ in their number of seen subtypes."""
    if _has_fixed_subtypes(study):
        return []
    return [_first(study, models=[study.cheap_model], seen_per_supertype="uneven")]


def k_sweep(study: Study) -> list[Study]:
    """Nested seen sets and one unseen set. Every k gets as many images as one subtype has, so it
    also gets the same number of steps; the epochs are doubled to make up for the small set."""
    if study.seen or study.unseen:
        return []
    budget = study.images_per_subtype or benchmark_of(study.benchmark).images_per_subtype
    sweep = _first(
        study,
        models=[study.cheap_model],
        unseen_per_supertype=None if _has_fixed_subtypes(study) else 1,
        train_per_supertype=budget - round(budget * study.val_fraction),
        epochs=2 * (study.epochs or usual_recipe(study.cheap_model, study.size).epochs),
    )
    return [sweep.varied(seen_per_supertype=k) for k in K_VALUES]


def remedy_base(study: Study) -> Study:
    """The cheap model; or, in a study that names its own models and no cheap one, the last."""
    usual = type(study)()
    own = study.models != usual.models and study.cheap_model == usual.cheap_model
    return _first(study, models=[study.models[-1] if own else study.cheap_model])


def leaderboard_bases(study: Study) -> list[Study]:
    """The model that remedies are tried on, for each split and seed. A study that names no model
    or split gets those of the published leaderboard."""
    base, usual = remedy_base(study), remedy_base(type(study)())
    if (base.split, base.models) == (usual.split, usual.models) and not study.split_seeds:
        study = study.varied(models=type(study)().models, **LEADERBOARD)
    models = remedy_base(study).models
    return [each.varied(models=models, cheap_model=models[0], grid=()) for each in study.repeats]


def plain_bases(study: Study) -> list[Study]:
    """`leaderboard_bases`, without the study's own way of training."""
    return leaderboard_bases(study.varied(**dict.fromkeys(OWN_TRAINING)))


def remedy_trainings(study: Study) -> dict[str, Study]:
    """Ways to train one network, with the same number of steps, and an ensemble of it."""
    base = remedy_base(study)
    protocol, seeds = base.specs[0].protocol, range(base.seed, base.seed + ENSEMBLE_SIZE)
    possible = {
        "subtype_loss": protocol == "direct",
        "mixup": protocol != "frozen",
        "between_subtypes": protocol != "frozen",
        # Its outliers are known to leak no subtype of this benchmark only.
        "outlier_exposure": protocol != "frozen" and base.benchmark == "cifar100",
    }
    changed = base.loss or base.mixing or base.label_smoothing or base.subtype_loss
    ways = {} if changed else REMEDY_TRAININGS
    return {
        "plain": base,
        **{name: base.varied(**way) for name, way in ways.items() if possible.get(name, True)},
        "another_seed": base.varied(seed=seeds[1]),
        "ensemble": base.varied(seeds=seeds),
    }


def own_trainings(study: Study, base: Study) -> dict[str, Study]:
    """`base` under each way of training that a study or its grid sets, named by its settings."""
    ways = (each.model_dump(include=set(OWN_TRAINING), exclude_none=True) for each in study.members)
    return {
        ", ".join(v if isinstance(v, str) else f"{k} {v:g}" for k, v in way.items()): base.varied(
            **way
        )
        for way in ways
        if way and way not in REMEDY_TRAININGS.values()
    }


def opinion_study(study: Study) -> Study:
    """The frozen backbone that gives a second opinion. It keeps its own recipe."""
    return _first(
        study,
        models=[study.opinion_backbone],
        backbone_size=study.backbone_size or max(OPINION_SIZE, study.size),
        backbone_training="frozen",
        **dict.fromkeys(TUNABLE),
    )


def with_folds(members: Iterable[Study]) -> list[Study]:
    return [each.varied(stand_in_fold=fold) for each in members for fold in (None, *range(FOLDS))]


def remedies(study: Study) -> list[Study]:
    """The leaderboard's runs, but for the backbone and outlier exposure, which need downloads."""
    ways = (remedy_trainings(base) | own_trainings(study, base) for base in plain_bases(study))
    others = [way for each in ways for name, way in each.items() if name != "outlier_exposure"]
    return [*_remedy_folds(study), *(member for way in others for member in way.repeats)]


def _remedy_folds(study: Study) -> list[Study]:
    """The study's own way of training has folds too, since a calibrator may be wanted for it."""
    return with_folds([*plain_bases(study), *leaderboard_bases(study)])


def forecast_bases(study: Study) -> list[Study]:
    """The plain model, on each split of `repeats`."""
    base = remedy_base(study)
    return [
        each for each in repeats(base.varied(cheap_model=base.models[0])) if each.seed == base.seed
    ]


def _has_fixed_subtypes(study: Study) -> bool:
    named = bool(study.seen or study.unseen) or study.seen_per_supertype == "all"
    return named or benchmark_of(study.benchmark).seen == "official"


CONTROLS: dict[str, Callable[[Study], list[Study]]] = {
    "two_stage": protocols,
    "pretrained": pretrained,
    "repeats": repeats,
    "uneven": uneven,
    "k_sweep": k_sweep,
    "forecast": lambda study: with_folds(forecast_bases(study)),
    "remedies": remedies,
    "second_opinion": lambda study: with_folds([remedy_base(study), opinion_study(study)]),
}
# What the chapters ask for by name: the controls, and the parts of them that they show apart.
VARIANTS = CONTROLS | {
    "remedy_base": lambda study: [remedy_base(study)],
    "forecast_bases": forecast_bases,
    "longer": longer,
    "opinion": lambda study: [opinion_study(study)],
}


def with_controls(study: Study) -> list[Study]:
    """The study, and the variants that its `controls` parameter asks for."""
    return [study, *(variant for name in study.controls for variant in CONTROLS[name](study))]


def swept(study: Study) -> list[Study]:
    """Those of `with_controls` whose pages show a corruption sweep."""
    return [study, *(pretrained(study) if "pretrained" in study.controls else [])]


def scored(study: Study) -> list[Study]:
    """Those of `with_controls` that need the further novelty scores."""
    backbone = [opinion_study(study)] if "second_opinion" in study.controls else []
    return [*(_remedy_folds(study) if "remedies" in study.controls else []), *with_folds(backbone)]


def finished(variants: Iterable[Study]) -> list[Run]:
    """Those of the variants' runs that exist."""
    return [run for variant in variants for run in variant.finished()]


def runs_of_uneven_diversity(study: Study) -> list[Run]:
    """The study's runs if its supertypes differ in their seen subtypes, or else the control."""
    runs = study.runs()
    counts = runs[0].seen_subtype_counts
    return runs if counts.nunique() > 1 else finished(uneven(study))


def pretraining_pairs(study: Study) -> list[tuple[Run, Run]]:
    """The backbone, after the study's from-scratch run of its architecture, or else its last."""
    scratch = [run for run in _first(study).runs() if run.spec.protocol in ("direct", "two_stage")]
    scratch.sort(key=lambda run: study.backbone.startswith(f"{run.record.spec.model}."))
    return [(run, backbone) for run in scratch[-1:] for backbone in finished(pretrained(study))]


def protocol_pairs(study: Study) -> list[tuple[Run, Run]]:
    """List (direct, two-stage) for each model that has both runs."""
    pairs = (finished(pair) for pair in batched(protocols(study), 2))
    return [(pair[0], pair[1]) for pair in pairs if len(pair) == 2]


PAIRS = {"two_stage": protocol_pairs, "pretrained": pretraining_pairs}
