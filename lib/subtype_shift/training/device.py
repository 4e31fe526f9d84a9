"""Choosing a device, the precision and memory layout to use on it, and recording what was used."""

import ctypes
import platform
import shutil
import subprocess
import sys
from contextlib import AbstractContextManager, nullcontext
from importlib.metadata import version
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from subtype_shift import __version__
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.locations import PROJECT
from subtype_shift.training.classifier import Classifier
from subtype_shift.training.winograd import use_winograd

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


def choose_device(name: str = "auto") -> torch.device:
    gpus = torch.cuda.device_count()  # it asks the driver, even one too old for PyTorch to use
    if gpus and name != "cpu" and not torch.cuda.is_available():
        fault = (
            f"PyTorch cannot use this machine's GPU. Its driver may be too old for CUDA "
            f"{torch.version.cuda}: update it, or install a build of PyTorch that matches it."
        )
        if name != "auto":
            raise SubtypeShiftError(fault)
        print(f"{fault} Using the CPU.", file=sys.stderr)
        gpus = 0
    available = [f"cuda:{index}" for index in range(gpus)]
    available += ["mps", "cpu"] if torch.backends.mps.is_available() else ["cpu"]
    name = {"auto": available[0], "cuda": "cuda:0"}.get(name, name)
    if name not in available:
        raise SubtypeShiftError(
            f"The device {name!r} is not available. Choose from: auto, {', '.join(available)}."
        )
    return torch.device(name)


def training_dtype(device: torch.device) -> torch.dtype:
    """Half precision where the hardware has units for it; elsewhere it would be slower."""
    if device.type == "cuda":
        generation, _ = torch.cuda.get_device_capability(device)
        if generation >= 7:
            return torch.bfloat16 if generation >= 8 else torch.float16
    if device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16"):
        return torch.bfloat16
    return torch.float32


def mixed_precision(device: torch.device) -> AbstractContextManager[object]:
    dtype = training_dtype(device)
    return nullcontext() if dtype == torch.float32 else torch.autocast(device.type, dtype)


def training_attention(device: torch.device) -> AbstractContextManager[object]:
    """On a CPU, the gradient of fused attention is far slower than that of the plain formula."""
    return sdpa_kernel(SDPBackend.MATH) if device.type == "cpu" else nullcontext()


def to_device(tensor: torch.Tensor, device: torch.device) -> torch.Tensor:
    """Only CUDA's copy may run in the background. MPS's can read freed memory (pytorch#189690)."""
    return tensor.to(device, non_blocking=device.type == "cuda")


def place(model: Classifier, device: torch.device) -> Classifier:
    """Move a model to `device`, in the fastest form that is correct there."""
    if device.type == "cuda":
        torch.backends.cudnn.deterministic = True
        # TF32 keeps 10 bits of a float32's 23, and convolutions use it by default.
        torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    elif device.type == "cpu":
        _keep_freed_memory()
        if model.memory_format == torch.channels_last:
            use_winograd(model, training_dtype(device))
    else:  # MPS gets BatchNorm's gradients wrong in channels-last (pytorch#175189)
        model.memory_format = torch.contiguous_format
    for parameter in model.parameters():
        if parameter.ndim == 4:  # `Module.to` would fail on a 3-d convolution's weights
            parameter.data = parameter.data.to(memory_format=model.memory_format)
    return model.to(device)


def _keep_freed_memory() -> None:
    # By default glibc hands large tensors back to the kernel, and every step faults them in again.
    if platform.libc_ver()[0] == "glibc":
        for option in (M_TRIM_THRESHOLD, M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(option, 1 << 30)


def describe_hardware(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    processor = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
    if device.type == "mps":
        return f"{processor} GPU (MPS)"
    threads = torch.get_num_threads()
    return f"{processor} CPU, {threads} {'thread' if threads == 1 else 'threads'}"


def provenance(device: torch.device) -> dict[str, Any]:
    libraries = {name: version(name) for name in ("torch", "torchvision", "numpy")}
    return {
        "commit": _commit(),
        "hardware": describe_hardware(device),
        "precision": str(training_dtype(device)).removeprefix("torch."),
        "versions": {"subtype-shift": __version__, "python": platform.python_version()} | libraries,
    }


def _commit() -> str | None:
    """The checkout's commit, with "-dirty" after uncommitted changes. A wheel has none."""
    if not (PROJECT / ".git").exists() or not shutil.which("git"):
        return None
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    result = subprocess.run(command, cwd=PROJECT, capture_output=True, text=True, check=False)
    return result.stdout.strip() or None
