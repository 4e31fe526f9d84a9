"""A miniature Living-17 made of crops of real photographs, for the benchmarks that need files."""

from pathlib import Path

import numpy as np
from PIL import Image

from subtype_shift.data.class_lists import class_list, synsets
from subtype_shift.data.folders import images_in


def miniature(photographs: Path, root: Path, supertypes: int, images: int) -> dict[str, object]:
    """Each subtype is one photograph, as `images` training crops and a few validation ones, at
    about its own size. Returns the study's parameters."""
    chosen, generator = list(class_list("living17"))[:supertypes], np.random.default_rng(0)
    used = [(wnid, side) for wnid, supertype, side in synsets("living17") if supertype in chosen]
    sources = images_in(photographs)
    for place, (wnid, side) in enumerate(used):
        with Image.open(sources[place % len(sources)]) as photograph:
            for part, count in {"train": images * (side == "seen"), "val": 4}.items():
                (root / part / wnid).mkdir(parents=True)
                for number in range(count):
                    box = (generator.uniform(0, 0.1, 4) + np.r_[0, 0, 0.9, 0.9]) * (
                        photograph.size * 2
                    )
                    crop = photograph.crop(tuple(box.round()))
                    crop.save(root / part / wnid / f"{wnid}_{number}.JPEG", quality=95)
    rest = {wnid for wnid, *_ in synsets("living17")} - {wnid for wnid, _ in used}
    (root / "rest.txt").write_text("\n".join(rest))
    return {
        "benchmark": "living17",
        "images_per_subtype": images,
        "data": root,
        "leave_out": root / "rest.txt",
        "runs_dir": root / "runs",
    }
