"""How often the monitor finds one new subtype in a batch, and how often it alarms without one.

It writes results/new-groups.json, and the features for the story in notebooks/monitor. The method
was chosen on CIFAR-100's splits 0 to 2, so this uses splits 3 to 5 (the shipped ResNet-18s, with
DINOv2's features) and CLINC150 (a linear head on MiniLM). It downloads both encoders.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from platformdirs import user_cache_path

from measuring import show
from subtype_shift import Monitor, files
from subtype_shift.data.manifest import MANIFEST_FILE, Manifest
from subtype_shift.data.sources.cifar100 import cifar100_catalog
from subtype_shift.locations import PROJECT, SHIPPED_RESULTS
from subtype_shift.predictions import Predictions, pooled
from subtype_shift.runs import Run
from subtype_shift.study import Study
from subtype_shift.study.shipped import shipped_runs

BATCH, REFERENCE, REFERENCES = 1000, 3000, 4
STORY = "fox"  # chosen as a hard case: the head is nearly always wrong on it, and fairly sure
Case = tuple[Predictions, np.ndarray, np.ndarray]  # outputs, features, and which rows are unseen


def dinov2(pixels: np.ndarray) -> np.ndarray:
    import torch
    from transformers import AutoModel

    encoder = AutoModel.from_pretrained("facebook/dinov2-small").bfloat16()
    mean, sd = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    found = []
    for images in torch.from_numpy(pixels).permute(0, 3, 1, 2).split(50):
        large = torch.nn.functional.interpolate(images / 255, 112, mode="bicubic").clamp(0, 1)
        with torch.inference_mode():
            found.append(encoder(((large - mean) / sd).bfloat16()).pooler_output.float())
    return torch.cat(found).numpy()


def of_images(run: Run, data: Path | None) -> Case:
    manifest = Manifest.load(run.folder.parent / MANIFEST_FILE)
    ids = [*manifest.rows("test_seen")["source"], *manifest.rows("test_unseen")["source"]]
    cache = user_cache_path("subtype-shift", ensure_exists=True) / "cifar100-dinov2.npz"
    known = dict(zip(*np.load(cache).values(), strict=True)) if cache.exists() else {}
    if missing := sorted(set(ids) - set(known)):
        pixels = np.array(cifar100_catalog(data).read(missing)[:])
        known |= zip(missing, dinov2(pixels), strict=True)
        np.savez(cache, list(known), list(known.values()))
    unseen = np.arange(len(ids)) >= len(run.seen)
    return pooled([run.seen, run.unseen]), np.array([known[i] for i in ids]), unseen


def of_texts(seed: int, data: Path | None) -> Case:
    sys.path.append(str(PROJECT / "examples"))
    from clinc150 import SEEN, intent_places, model_and_inputs, read_sentences

    rows = read_sentences(data)
    head, features = model_and_inputs("MiniLM", rows)
    seen, train = (intent_places(rows, seed) < SEEN).to_numpy(), rows["pool"].eq("train").to_numpy()
    labels, classes = pd.factorize(rows["label"], sort=True)
    logits = head.fit(features[seen & train], labels[seen & train]).decision_function(features)
    outputs = Predictions(logits, labels, rows["subtype"].to_numpy(str), list(classes))
    return outputs.select(~train), features[~train], ~seen[~train]


def trials(outputs: Predictions, features: np.ndarray, unseen: np.ndarray) -> Iterator[tuple]:
    """Each reference is a fresh draw of the seen rows, and its logs come from the other rows."""
    generator, count = np.random.default_rng(0), len(outputs.classes)
    columns = {"logits": outputs.logits, "features": features}
    for turn in range(REFERENCES):
        reference, rest = np.split(generator.permutation(np.flatnonzero(~unseen)), [REFERENCE])
        table = {name: values[reference] for name, values in columns.items()}
        full = Monitor.fit(reference=table | {"label": outputs.labels[reference]})
        logits = full.model_copy(update={"feature_atlas": None})
        confidence = logits.model_copy(update={"logit_atlas": None})
        monitors = {"Confidence": confidence, "Logits": logits, "Features": full}

        logs: list[tuple[str, np.ndarray, dict]] = []
        for subtype in np.unique(outputs.subtypes[unseen])[turn::REFERENCES]:
            for size in (25, 50):
                new = generator.permutation(np.flatnonzero(outputs.subtypes == subtype))[:size]
                rows = np.r_[new, generator.permutation(rest)[: BATCH - len(new)]]
                logs.append((f"{size} new rows", rows, {}))
        for repeat in range(8):
            rows = generator.permutation(rest)
            rank = generator.permutation(count)[outputs.labels[rows]]
            mixes = {
                "No change": rank >= 0,
                "A long-tailed mix": generator.random(len(rows)) < 0.01 ** (rank / count),
                "A quarter of the classes": rank < count / 4,
                "One class": rank == 0,
            }
            logs += [(name, rows[kept][:BATCH], {}) for name, kept in mixes.items()]
            if repeat < 4:
                copies = rows[: BATCH // 10].repeat(10)
                logs.append(("Ten copies of each row", copies, {"group": copies}))
                logs.append(("A log of 15 days", rows, {"day": np.arange(len(rows)) % 15}))

        for case, rows, more in logs:
            log = {name: values[rows] for name, values in columns.items()} | more
            for method, monitor in monitors.items():
                found = monitor.check(log, "day" if "day" in more else None)
                yield case, method, "alarms", found["alarm"].any()
                if unseen[rows].any() and method != "Confidence":
                    groups = found["new_groups"][0]
                    yield case, method, "found", bool(groups)
                    for group in groups[:1]:
                        yield case, method, "purity", unseen[rows[group["rows"]]].mean()


def write_story(run: Run, data: Path | None) -> None:
    """The seen test images and one new subtype, with each feature rounded to half of its SD."""
    outputs, features, unseen = of_images(run, data)
    kept = ~unseen | (outputs.subtypes == STORY)
    steps = (features - features[~unseen].mean(axis=0)) / features[~unseen].std(axis=0) * 2
    np.savez_compressed(
        run.folder / "monitor-story.npz",
        features=steps[kept].round().astype(np.int8),
        label=np.array(outputs.classes)[outputs.labels[kept]],
        subtype=outputs.subtypes[kept],
        new=unseen[kept],
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--cifar100", "--clinc150"):
        parser.add_argument(name, type=Path, metavar="FOLDER", help="by default, it is downloaded")
    given = parser.parse_args()
    write_story(shipped_runs("backbones")[0], given.cifar100)
    runs = Study(models=["resnet18"], split_seeds=[3, 4, 5]).runs()
    cases = [("CIFAR-100", of_images(run, given.cifar100)) for run in runs]
    cases += [("CLINC150", of_texts(seed, given.clinc150)) for seed in (0, 1)]
    keys = ["benchmark", "case", "method", "measure"]
    results = pd.DataFrame([(name, *row) for name, case in cases for row in trials(*case)])
    results = results.set_axis([*keys, "value"], axis=1).astype({"value": float})
    summary = results.groupby(keys, sort=False)["value"].agg(value="mean", logs="size")
    summary = summary.round(4).reset_index()
    content = {"format_version": 1, "rates": summary.to_dict("list")}
    files.write_json(SHIPPED_RESULTS / "new-groups.json", content)
    show(summary.to_numpy().tolist(), *summary)
