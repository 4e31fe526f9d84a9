"""Copy finished runs into results/, without their checkpoints."""

import argparse
import bz2
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np

from subtype_shift import files
from subtype_shift.data.manifest import MANIFEST_FILE, PACKED
from subtype_shift.locations import SHIPPED_RESULTS
from subtype_shift.predictions import SPLITS
from subtype_shift.runs import Run
from subtype_shift.runs.record import DETECTORS_FILE, EXAMPLES_FILE, RECORD_FILE

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folders", nargs="+", type=Path)
parser.add_argument("--compact", action="store_true", help="float16, and no train split")
arguments = parser.parse_args()


def halved(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    with np.errstate(over="raise"):
        return {name: values.astype(np.float16) for name, values in arrays.items()}


for folder in arguments.folders:
    run = Run.open(folder.resolve())
    target = SHIPPED_RESULTS.joinpath(*run.folder.parts[-3:])
    for split in filter(run.has_split, SPLITS[1:] if arguments.compact else SPLITS):
        found = run.predictions(split)
        if arguments.compact:
            # An auxiliary run only informs a fit, so it can lose more, and then packs smaller.
            logits = (found.logits * 32).round() / 32 if run.auxiliary else found.logits
            found = replace(found, logits=logits.astype(np.float16), scores=halved(found.scores))
        found.save(target / f"{split}.npz")
    if run.has_images:
        examples = files.read_arrays(folder / EXAMPLES_FILE)
        if run.auxiliary:
            examples["pixels"] = examples["pixels"][:, :0, :0]
        files.write_arrays(target / EXAMPLES_FILE, examples)
        manifest = bz2.compress((run.folder.parent / MANIFEST_FILE).read_bytes())
        (target.parent / (MANIFEST_FILE + PACKED)).write_bytes(manifest)
    if run.has_detectors:
        files.write_arrays(
            target / DETECTORS_FILE, halved(files.read_arrays(folder / DETECTORS_FILE))
        )
    for path in [*folder.glob("corruptions-*.npz"), folder / RECORD_FILE]:
        shutil.copyfile(path, target / path.name)
    print(target)
