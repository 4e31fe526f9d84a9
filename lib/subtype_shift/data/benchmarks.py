"""The benchmarks, by name."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from subtype_shift.data import cifar100, glyphs, tiny_imagenet
from subtype_shift.data.catalog import Catalog, Request
from subtype_shift.data.imagenet import imagenet_catalog
from subtype_shift.data.inaturalist import inaturalist_catalog
from subtype_shift.data.own_folders import own_catalog
from subtype_shift.specs import SeenCount, SplitSpec


class Benchmark(NamedTuple):
    title: str
    catalog: Callable[[Request], Catalog]
    standing: Literal["paper", "extension", "synthetic", "own"]
    images_per_subtype: int  # that every subtype has in the training pool
    training_images: int  # in its usual split, for estimates
    seen: SeenCount = 3
    image_size: int = 32
    cap: int | None = None  # the default of `images_per_subtype`
    downloads: bool = False  # whether it can do without --data
    credit: str = ""  # without one, its images may not be shown, and no run keeps any

    @property
    def synthetic(self) -> bool:
        return self.standing == "synthetic"

    @property
    def from_files(self) -> bool:
        return self.image_size > 32


BENCHMARKS = {
    "cifar100": Benchmark(
        "CIFAR-100",
        lambda request: cifar100.cifar100_catalog(request.data),
        "paper",
        cifar100.IMAGES_PER_SUBTYPE["train"],
        27_000,
        downloads=True,
        credit="Images: CIFAR-100 (Krizhevsky 2009)",
    ),
    "imagenet25": Benchmark("IN-25", imagenet_catalog, "paper", 700, 440_000, "official", 224),
    "living17": Benchmark("Living-17", imagenet_catalog, "paper", 700, 40_000, "official", 224),
    "nonliving26": Benchmark(
        "Nonliving-26", imagenet_catalog, "paper", 700, 59_000, "official", 224
    ),
    "inat25": Benchmark("iNat-25", inaturalist_catalog, "paper", 50, 154_000, "half", 224),
    "tiny-imagenet": Benchmark(
        "Tiny-ImageNet (extension)",
        tiny_imagenet.tiny_imagenet_catalog,
        "extension",
        tiny_imagenet.USUAL_CAP,
        9_900,
        "half",
        64,
        cap=tiny_imagenet.USUAL_CAP,
        downloads=True,
    ),
    "folders": Benchmark(
        "Your images", own_catalog, "own", 50, 10_000, "half", 224, credit="Your images"
    ),
    "glyphs": Benchmark(
        "Glyphs (synthetic)",
        lambda _: glyphs.glyphs_catalog(),
        "synthetic",
        glyphs.IMAGES_PER_SUBTYPE["train"],
        4_320,
        credit="Synthetic images, drawn in DejaVu and STIX fonts",
    ),
}


def usual_split(name: str) -> SplitSpec:
    benchmark = BENCHMARKS[name]
    return SplitSpec(
        benchmark=name, seen_per_supertype=benchmark.seen, images_per_subtype=benchmark.cap
    )
