"""The benchmarks, by name."""

from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

from subtype_shift.data import glyphs
from subtype_shift.data.catalog import Catalog, Request
from subtype_shift.data.sources import cifar100, tiny_imagenet
from subtype_shift.data.sources.imagenet import imagenet_catalog
from subtype_shift.data.sources.inaturalist import inaturalist_catalog
from subtype_shift.data.sources.own_folders import own_catalog
from subtype_shift.specs import SeenCount, SplitSpec


class Benchmark(NamedTuple):
    """How to read a dataset, and its default settings."""

    title: str
    catalog: Callable[[Request], Catalog]
    standing: Literal["paper", "extension", "synthetic", "own"]  # how its results are labelled
    images_per_subtype: int  # the fewest training images that a subtype has
    training_images: int  # in its default split, for estimating GPU-hours
    seen: SeenCount = 3  # the default of `seen_per_supertype`
    image_size: int = 32
    from_files: bool = False  # whether it has a file for each image, decoded into the cache
    cap: int | None = None  # the default of `images_per_subtype`
    subtypes: int | None = None  # how many it has when complete, if `leave_out` can remove some
    downloads: bool = False  # whether it is downloaded when there is no --data
    credit: str = ""  # without one, its images may not be shown, and no run keeps any
    supertype_of: Mapping[str, str] = {}  # by subtype, if `hierarchy` may regroup them

    @property
    def synthetic(self) -> bool:
        return self.standing == "synthetic"


def _at_224px(
    title: str, catalog: Callable[[Request], Catalog], subtypes: int, images: int
) -> Benchmark:
    # ImageNet-1K's smallest class has 732 training images.
    return Benchmark(
        title, catalog, "paper", 700, images, "official", 224, from_files=True, subtypes=subtypes
    )


BENCHMARKS = {
    "cifar100": Benchmark(
        "CIFAR-100",
        lambda request: cifar100.cifar100_catalog(request.data),
        "paper",
        cifar100.IMAGES_PER_SUBTYPE["train"],
        27_000,
        downloads=True,
        credit="Images: CIFAR-100 (Krizhevsky 2009)",
        supertype_of=cifar100.SUPERTYPE_OF,
    ),
    "imagenet25": _at_224px("IN-25", imagenet_catalog, 4255, 440_000),
    "living17": _at_224px("Living-17", imagenet_catalog, 68, 40_000),
    "nonliving26": _at_224px("Nonliving-26", imagenet_catalog, 104, 59_000),
    "inat25": _at_224px("iNat-25", inaturalist_catalog, 6854, 154_000)._replace(
        images_per_subtype=50, seen="half"
    ),
    "tiny-imagenet": Benchmark(
        "Tiny-ImageNet (extension)",
        tiny_imagenet.tiny_imagenet_catalog,
        "extension",
        tiny_imagenet.USUAL_CAP,
        9_900,
        "half",
        64,
        from_files=True,
        cap=tiny_imagenet.USUAL_CAP,
        subtypes=88,
        downloads=True,
    ),
    "folders": Benchmark(
        "Your images",
        own_catalog,
        "own",
        50,
        10_000,
        "half",
        224,
        from_files=True,
        credit="Images: your own",
    ),
    "glyphs": Benchmark(
        "Glyphs (synthetic)",
        lambda _: glyphs.glyphs_catalog(),
        "synthetic",
        glyphs.IMAGES_PER_SUBTYPE["train"],
        4_320,
        credit="Synthetic images, drawn in DejaVu and STIX fonts",
        supertype_of=glyphs.SUPERTYPE_OF,
    ),
}


def usual_split(name: str) -> SplitSpec:
    benchmark = BENCHMARKS[name]
    return SplitSpec(
        benchmark=name, seen_per_supertype=benchmark.seen, images_per_subtype=benchmark.cap
    )
