"""Networks from timm and from Hugging Face's transformers, with or without their weights."""

import copy
import inspect
import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from subtype_shift.errors import SubtypeShiftError
from subtype_shift.runs.model_names import Model
from subtype_shift.training.classifier import Classifier
from subtype_shift.training.device import mixed_precision

PROCESSOR_FILE = "preprocessor_config.json"


class Colours(NamedTuple):
    """How a backbone takes pixels from 0 to 1: reversed if `bgr`, and then standardised."""

    mean: Sequence[float] = (0.485, 0.456, 0.406)  # ImageNet's
    deviation: Sequence[float] = (0.229, 0.224, 0.225)
    bgr: bool = False


class Backbone(NamedTuple):
    at_size: Callable[[int], nn.Module]  # makes the body, from images of that size to features
    own_size: int  # px; what it was designed for
    fixed_size: bool  # whether a body takes only the size that it was made for
    patch: int  # px; a size should be a multiple of this
    colours: Colours


class Pretrained(Classifier):
    """A backbone that sees images resized to `size`, or the nearest whole number of its patches.

    If it cannot take that size, it runs at its own, unless `exact` is set.
    """

    def __init__(
        self, model: Model, class_count: int, size: int, exact: bool, frozen: bool, download: bool
    ) -> None:
        backbone = _backbone(model, download)
        whole_patches = backbone.patch * max(1, round(size / backbone.patch))
        body, width, size = _sized(model.name, backbone, whole_patches, exact)
        super().__init__(body, width, class_count, size)
        self.colours, self.frozen = backbone.colours, frozen
        # A buffer moves with the model, where a copy for each batch would stall a GPU.
        scaling = torch.tensor([self.colours.mean, self.colours.deviation])[:, :, None, None]
        self.scaling = nn.Buffer(scaling, persistent=False)
        if model.library != "timm":
            self.memory_format = torch.contiguous_format

    def features(self, images: Tensor) -> Tensor:
        # A frozen backbone is a run's whole cost, so it gets the precision of training.
        with mixed_precision(images.device) if self.frozen else nullcontext():
            return super().features(images).float()

    def normalised(self, images: Tensor) -> Tensor:
        images = images.flip(1) if self.colours.bgr else images
        return images.sub_(self.scaling[0]).div_(self.scaling[1])


def timm_from_scratch(name: str, class_count: int) -> Classifier:
    backbone = _from_timm(name, name, download=False)
    size = backbone.own_size if backbone.fixed_size else 224
    body, width, size = _sized(name, backbone, size, exact=False)
    return Classifier(body, width, class_count, size)


def _sized(name: str, backbone: Backbone, size: int, exact: bool) -> tuple[nn.Module, int, int]:
    """The body, its number of features, and the size that it runs at. Only a trial tells them."""
    try:
        body = backbone.at_size(size).eval()
        with torch.no_grad():
            return body, body(torch.zeros(1, 3, size, size)).shape[1], size
    except Exception as error:  # each architecture refuses in its own way
        if size == backbone.own_size:
            raise SubtypeShiftError(f"{name} does not run on images ({_cause(error)}).") from None
        if exact:
            raise SubtypeShiftError(
                f"{name} cannot take {size} px ({_cause(error)}). "
                f"Set backbone_size to {backbone.own_size}, the size that it was made for."
            ) from None
    print(f"{name} cannot take {size} px, so it runs at {backbone.own_size}.", file=sys.stderr)
    return _sized(name, backbone, backbone.own_size, exact)


def _backbone(model: Model, download: bool) -> Backbone:
    if model.library == "timm":
        return _from_timm(model.name, f"timm/{model.name}", download)
    if model.library == "folder" and not any(Path(model.name).glob("*.safetensors")):
        raise SubtypeShiftError(
            f"{model.name} should be a folder with config.json and weights as .safetensors."
        )
    if _saved_by_timm(model):
        prefix = "local-dir" if model.library == "folder" else "hf-hub"
        return _from_timm(f"{prefix}:{model.name}", model.name, download=True)
    return _from_transformers(model)


def _from_timm(name: str, title: str, download: bool) -> Backbone:
    import timm  # slow to import

    with _loading(title) if download else nullcontext():
        body: Any = timm.create_model(name, pretrained=download, num_classes=0)
    data = timm.data.resolve_model_data_config(body)
    own_size, fixed = data["input_size"][-1], bool(body.pretrained_cfg.get("fixed_input_size"))

    def at_size(size: int) -> nn.Module:
        if fixed and size != own_size:  # timm resamples the position embeddings
            return timm.create_model(name, pretrained=download, num_classes=0, img_size=size)
        return body

    side = _side(getattr(getattr(body, "patch_embed", None), "patch_size", 1))
    return Backbone(at_size, own_size, fixed, side, Colours(data["mean"], data["std"]))


def _from_transformers(model: Model) -> Backbone:
    colours = _colours(model)
    from transformers import AutoModel

    # For a repository without safetensors, transformers would ask a service to open a pull request.
    with _loading(model.name), patch.dict(os.environ, DISABLE_SAFETENSORS_CONVERSION="1"):
        whole, report = AutoModel.from_pretrained(
            model.name,
            dtype=torch.float32,
            use_safetensors=True,  # other formats are pickles
            trust_remote_code=False,
            output_loading_info=True,
        )
    body = getattr(whole, "vision_model", whole)  # CLIP and its like have a text model too
    missing = [k for k in report["missing_keys"] if body is whole or k.startswith("vision_model.")]
    if untrained := [key for key in missing if "pooler." not in key]:
        raise SubtypeShiftError(f"{model.name} has no weights for {min(untrained)}.")
    if missing:  # a classifier's checkpoint has no pooler, which would be random
        body.pooler = None
    if hasattr(body.config, "mask_ratio"):  # a masked autoencoder would hide most of each image
        body.config.mask_ratio = 0.0
    size, side = getattr(body.config, "image_size", 224), getattr(body.config, "patch_size", 1)
    # Each trial gets a copy, since a small image shrinks Swin's windows for good.
    return Backbone(
        lambda _: _Pooled(copy.deepcopy(body)), _side(size), False, _side(side), colours
    )


def _colours(model: Model) -> Colours:
    """Measured by giving plain images to the model's own processor, since processors differ in
    their options. The processor itself is too slow for training, and would crop the images."""
    if not (processor := _processor(model)):
        return Colours()
    probe = torch.tensor([200, 120, 40])
    images = [Image.new("RGB", (64, 64), c) for c in ("black", "white", tuple(probe.tolist()))]
    with _loading(model.name):
        pixels = processor(images=images, return_tensors="pt")["pixel_values"].double()
    if pixels.ndim == 4 and pixels.shape[:2] == (3, 3):
        black, white, mixed = pixels[:, :, pixels.shape[2] // 2, pixels.shape[3] // 2]
        gain = white - black
        mean, deviation = ([float(f"{x:.6g}") for x in v] for v in (-black / gain, 1 / gain))
        for bgr, expected in ((False, probe), (True, probe.flip(0))):
            if ((mixed - black) / gain * 255 - expected).abs().max() < 0.1:
                return Colours(mean, deviation, bgr)
    raise SubtypeShiftError(
        f"{model.name} cannot be a backbone: its {type(processor).__name__} does more than resize "
        "an image and scale its three colours."
    )


def _processor(model: Model) -> Callable[..., Any] | None:
    try:
        import transformers
    except ImportError:
        raise SubtypeShiftError(
            f"{model.name} needs the transformers package. Install it: pip install transformers"
        ) from None
    if model.library == "hub" or any(Path(model.name).glob("*processor_config.json")):
        with _loading(model.name):
            auto = transformers.AutoImageProcessor
            return auto.from_pretrained(model.name, trust_remote_code=False)
    # Other types' default processors are often not those of their published weights.
    family = _settings(model, "config.json").get("model_type", "").removesuffix("_vision_model")
    name = {"clip": "CLIPImageProcessor", "siglip": "SiglipImageProcessor"}.get(family)
    return getattr(transformers, name)() if name else None


def was_preprocessed_right(model: Model) -> bool:
    """For a run with no `network` in its record. It took RGB, and only the mean and deviation from
    one of the processor's files."""
    if _saved_by_timm(model):
        return True
    saved = model.library == "hub" or Path(model.name, PROCESSOR_FILE).exists()
    read, usual, right = (
        _settings(model, PROCESSOR_FILE) if saved else {},
        Colours(),
        _colours(model),
    )
    used = read.get("image_mean", usual.mean), read.get("image_std", usual.deviation)
    return not right.bgr and np.allclose(used, right[:2], atol=1e-5)


class _Pooled(nn.Module):
    """A transformers model as a function from images to one vector of features each."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        resamples = "interpolate_pos_encoding" in inspect.signature(model.forward).parameters
        self.model, self.options = model, {"interpolate_pos_encoding": True} if resamples else {}
        self.class_token = any("cls_token" in name for name, _ in model.named_parameters())

    def forward(self, images: Tensor) -> Tensor:
        output = self.model(pixel_values=images, **self.options)
        if (pooled := getattr(output, "pooler_output", None)) is not None:
            return pooled.flatten(1)
        if (last := output.last_hidden_state).ndim == 4:
            return last.mean((2, 3))
        return last[:, 0] if self.class_token else last.mean(1)


def _saved_by_timm(model: Model) -> bool:
    return "architecture" in _settings(model, "config.json")


def _settings(model: Model, file: str) -> dict[str, Any]:
    from huggingface_hub import hf_hub_download

    with _loading(model.name):
        local = model.library == "folder"
        path = Path(model.name, file) if local else Path(hf_hub_download(model.name, file))
        return dict(json.loads(path.read_bytes()))


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the hub's client raises its HTTP library's errors too
        if Path(name).is_absolute():
            raise SubtypeShiftError(f"Could not load {name} ({_cause(error)}).") from None
        raise SubtypeShiftError(
            f"Could not fetch {name} from Hugging Face ({_cause(error)}). Check the name, the "
            "connection and any proxy. If it is already downloaded, set HF_HUB_OFFLINE=1."
        ) from None


def _cause(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".splitlines()[0][:200].rstrip(": .")


def _side(size: int | tuple[int, ...] | list[int]) -> int:
    return size if isinstance(size, int) else size[-1]
