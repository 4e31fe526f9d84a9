"""Print the hardware and the versions in use. Exit with status 1 if the device cannot be used.

It imports nothing of the project's, so that it can name the packages that are missing.
"""

import argparse
import os
import platform
import re
import shutil
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]


def printed_by(*command: str) -> str:
    if not shutil.which(command[0]):
        return "unknown"
    result = subprocess.run(command, cwd=PROJECT, capture_output=True, text=True, check=False)
    return "unknown" if result.returncode else result.stdout.strip()


def describe_packages() -> None:
    needed = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]["dependencies"]
    found, missing = [], []
    for name in [re.split("[<>=]", each)[0] for each in needed] + ["pytest", "hypothesis"]:
        try:
            found.append(f"{name} {metadata.version(name)}")
        except metadata.PackageNotFoundError:
            missing.append(name)
    print("Installed:", ", ".join(found))
    print("Not installed:", ", ".join(missing) or "nothing")


def describe_gpus() -> bool:
    """Returns whether there is one that PyTorch can use."""
    import torch

    print(f"PyTorch {torch.__version__}, built for CUDA: {torch.version.cuda or 'no'}")
    print("Processor:", torch.cpu.get_capabilities().get("cpu_name"), f"({os.cpu_count()} cores)")
    print(
        "Driver:", printed_by("nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader")
    )
    if not torch.cuda.is_available():
        return False
    print("cuDNN:", torch.backends.cudnn.version())
    for gpu in map(torch.cuda.get_device_properties, range(torch.cuda.device_count())):
        print(
            f"GPU: {gpu.name}, {gpu.total_memory / 1e9:.0f} GB, capability {gpu.major}.{gpu.minor}"
        )
    return True


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    device = parser.parse_args().device
    print("Commit:", printed_by("git", "describe", "--always", "--dirty", "--exclude=*"))
    print(f"Python {platform.python_version()} on {platform.system()} {platform.machine()}")
    describe_packages()
    if not describe_gpus() and device == "cuda":
        sys.exit("PyTorch finds no CUDA GPU on this machine. To rehearse without one: --device cpu")
