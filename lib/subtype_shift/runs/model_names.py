"""What a model's name says: where its network comes from, and whether it is pretrained."""

import hashlib
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple, Self

from subtype_shift import files
from subtype_shift.errors import unknown

DINOV2 = "vit_small_patch14_dinov2.lvd142m"
BUILT_IN = {  # with their titles
    "alexnet": "AlexNet",
    "resnet18": "ResNet-18",
    "resnet9": "ResNet-9",
    "resnet9_fast": "ResNet-9 (fast recipe)",
    "small_cnn": "Small CNN",
    "resnet50": "ResNet-50",
    "vit_b_16": "ViT-B/16",
    "convnext_tiny": "ConvNeXt-T",
    "resnet50_adapted": "ResNet-50 (adapted)",
    "convnext_tiny_adapted": "ConvNeXt-T (adapted)",
    "narrow_vit": "Narrow ViT",
    "resnet18.a1_in1k": "Pretrained ResNet-18",
    "resnet50.a1_in1k": "Pretrained ResNet-50",
    DINOV2: "DINOv2",
}
PRETRAINED = ("resnet18.a1_in1k", "resnet50.a1_in1k")  # the backbones that the controls use


class Model(NamedTuple):
    name: str
    library: Literal["ours", "timm", "hub", "folder", "user"]
    pretrained: bool

    @classmethod
    def named(cls, name: str) -> Self:
        if name.startswith("/"):
            return cls(name, "folder", pretrained=True)
        if ":" in name:
            return cls(name, "user", pretrained=False)
        if "/" in name:
            return cls(name, "hub", pretrained=True)
        pretrained = "." in name  # timm writes ARCHITECTURE.WEIGHTS
        return cls(name, "ours" if name in BUILT_IN and not pretrained else "timm", pretrained)

    @property
    def title(self) -> str:
        if self.library == "folder":
            return Path(self.name).name
        return BUILT_IN.get(self.name, self.name)

    def folder_digest(self) -> str:
        """Of the settings and weights in a model's folder. It is empty if the folder is gone."""
        paths = sorted(
            p for p in Path(self.name).glob("*") if p.suffix in (".json", ".safetensors")
        )
        digests = {path.name: _file_digest(path, path.stat().st_mtime_ns) for path in paths}
        return files.digest(digests)[:16] if digests else ""


@cache
def _file_digest(path: Path, _modified: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def tidy_model(typed: str) -> str:
    """A folder becomes absolute. It keeps its case, as do import paths and Hugging Face names."""
    name = typed.strip().removeprefix("timm/")
    holds_a_model = name not in BUILT_IN and Path(name, "config.json").exists()
    if holds_a_model or name.startswith(("/", "./", "../", "~/")):
        return str(Path(name).expanduser().resolve())
    return name if ":" in name or "/" in name else name.lower()


def check_model(model: Model, imported: Callable[[], set[str]]) -> None:
    """Refuse a name that cannot be trained. `imported` gives other names to suggest."""
    known = model.library != "hub" or bool(re.fullmatch(r"[\w.-]+/[\w.-]+", model.name))
    if model.library == "timm" and model.name not in BUILT_IN:
        import timm  # loads torch, so only for a name that is not ours

        known = model.name in (timm.list_pretrained() if model.pretrained else timm.list_models())
    if not known:
        raise ValueError(
            f"{unknown('model', model.name, [*BUILT_IN, *sorted(imported())])[:-1]}, any model of "
            "timm, a Hugging Face repository, a folder, or an import path such as mine:Net."
        )
