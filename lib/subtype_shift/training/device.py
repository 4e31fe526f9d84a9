"""Choosing a device, and getting the most out of it."""

import ctypes
import platform

import torch

from subtype_shift.errors import SubtypeShiftError
from subtype_shift.training.classifier import Classifier
from subtype_shift.training.winograd import use_winograd

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


def choose_device(name: str = "auto") -> torch.device:
    available = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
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


def place(model: Classifier, device: torch.device) -> Classifier:
    """Move a model to `device` in its fastest form that repeats exactly."""
    if device.type == "cuda":
        torch.backends.cudnn.deterministic = True
    if device.type == "cpu":
        use_winograd(model, training_dtype(device))
        _keep_freed_memory()
    return model.to(device=device, memory_format=torch.channels_last)  # type: ignore[call-overload]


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
    return f"{processor} CPU, {threads} thread{'s' * (threads > 1)}"
