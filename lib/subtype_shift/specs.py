"""The frozen settings that name a split and a training run."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

FOLDS = 3  # of cross-validation over the seen subtypes

SeenCount = int | Literal["uneven", "half", "official", "all"]
Protocol = Literal["direct", "two_stage", "frozen", "fine_tuned", "imported"]


class Frozen(BaseModel):
    """Digests leave out fields that are None, so a new optional field never renames a run."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class SplitSpec(Frozen):
    """With the dataset, this determines every image's split."""

    benchmark: str
    seed: int = 0
    seen_per_supertype: SeenCount = 3
    val_fraction: float = 0.1
    unseen_per_supertype: int | None = None
    train_per_supertype: int | None = None
    images_per_subtype: int | None = None
    dataset: str | None = None  # a digest of a user's own images and labels, or of a regrouping
    rank: Literal["family"] | None = None  # of iNaturalist's supertypes, if not the order
    seen: tuple[str, ...] | None = None  # subtypes chosen by name, in place of a random draw
    unseen: tuple[str, ...] | None = None


class Recipe(Frozen):
    """How a model is optimised. The rate rises linearly over `warmup`, then falls to zero."""

    optimizer: Literal["sgd", "adamw", "muon"]
    learning_rate: float = Field(gt=0)
    weight_decay: float = Field(ge=0)
    epochs: int = Field(ge=1)
    batch_size: int = Field(default=128, ge=2)
    warmup: float = Field(default=0.2, gt=0, lt=1)
    crop_padding: int = Field(default=4, ge=0)
    flip: bool = True
    final_size: int | None = None  # px; the last fifth of the epochs see images enlarged to this
    image_size: int | None = None  # px, if not 32
    crop_area: float | None = None  # the least share of an image in a resized crop; None shifts
    clip_norm: float | None = None
    label_smoothing: float | None = None
    subtype_loss: float | None = None  # the weight of a second cross-entropy, on subtypes
    loss: str | None = None  # the import path of a user's loss, in place of cross-entropy
    augmentation: str | None = None  # likewise, in place of the crop and the flip
    mixing: str | None = None  # likewise, of a change to a batch's images and targets together
    backbone_size: int | None = None  # px; what images are resized to for a pretrained network
    fewest_steps: int | None = None  # in an epoch; a small training set is repeated to fill them
    first_size: int | None = None  # px; the epochs before the last fifth see images shrunk to this

    @property
    def size(self) -> int:
        return self.image_size or 32

    @property
    def own_code(self) -> list[str]:
        """The import paths of the user's code that it trains with."""
        return [path for path in (self.loss, self.augmentation, self.mixing) if path]

    def input_size(self, epoch: int) -> int | None:
        """What images are resized to in an epoch, counting from 1. None leaves them alone."""
        return self.final_size if epoch > self.epochs * 4 // 5 else self.first_size


class RunSpec(Frozen):
    """Everything about a training run except its data."""

    model: str
    recipe: Recipe
    protocol: Protocol = "direct"
    seed: int = 0
    stand_in_fold: int | None = None  # the fold of seen subtypes that a run holds out
    head: Recipe | None = None  # of two_stage's second stage
    sources: tuple[tuple[str, str], ...] | None = None  # the user's code or weights, with digests

    def digest_of(self, source: str) -> str | None:
        return dict(self.sources or ()).get(source)

    @property
    def pretrained(self) -> bool:
        return self.protocol in ("frozen", "fine_tuned")
