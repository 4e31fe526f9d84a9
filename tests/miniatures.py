"""Small datasets in the layouts of the real ones."""

import numpy as np
from PIL import Image

from subtype_shift.data.class_lists import class_list, synsets


def touch(*paths):
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()


def paint(path, shade, seed, size=(64, 64)):
    """Noise around a colour that `shade` decides."""
    colour = np.random.default_rng(shade).integers(40, 215, 3)
    noise = np.random.default_rng(seed).integers(-40, 40, (size[1], size[0], 3))
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray((colour + noise).astype(np.uint8)).save(path)


def tiny_imagenet(root, training_images=10):
    supertypes, annotations = list(class_list("tiny-imagenet")), []
    for place, (wnid, supertype, _) in enumerate(synsets("tiny-imagenet")):
        shade, names = supertypes.index(supertype), [f"val_{2 * place + n}.JPEG" for n in (0, 1)]
        paths = [root / "val/images" / name for name in names]
        paths += [root / f"train/{wnid}/images/{wnid}_{n}.JPEG" for n in range(training_images)]
        for number, path in enumerate(paths):
            paint(path, shade, seed=[place, number])
        annotations += [f"{name}\t{wnid}\t0\t0\t63\t63\n" for name in names]
    (root / "val/val_annotations.txt").write_text("".join(annotations))
    touch(root / "wnids.txt")
    return root


def species_folders():
    """Four species to a genus and eight to a family, in each of iNat-25's orders."""
    kingdoms = ("Animalia", "Plantae", "Fungi")
    return [
        f"{n:05d}_{kingdoms[place % 3]}_P_C_{order}_F{n // 8}_G{n // 4}_kind-{n}"
        for place, (order, (first, last)) in enumerate(class_list("inat25")["order"].items())
        for n in range(first, last + 1)
    ]


def own_folders(root, hierarchy, images=20):
    supertypes = sorted(set(hierarchy.values()))
    for place, (subtype, supertype) in enumerate(hierarchy.items()):
        for number in range(images):
            path = root / supertype / subtype / f"{number}.png"
            paint(path, supertypes.index(supertype), [place, number], size=(40, 30))
    return root


def ppm_folders(root, with_copy=False):
    """The images of the runs in released_folder_runs/. PPM files have the same bytes everywhere."""
    for place, subtype in enumerate(["cat/lion", "cat/tabby", "dog/pug", "dog/wolf"]):
        (root / subtype).mkdir(parents=True)
        for number in range(10):
            pixels = bytes((50 * place + number * n) % 256 for n in range(8 * 8 * 3))
            (root / subtype / f"{number}.ppm").write_bytes(b"P6 8 8 255\n" + pixels)
    if with_copy:
        (root / subtype / "copy.ppm").write_bytes(b"P6\n# saved again\n8 8 255\n" + pixels)
    return root
