"""Write a benchmark's seeded four-way split."""

import argparse
from pathlib import Path

from subtype_shift.cli import options
from subtype_shift.errors import SubtypeShiftError


def add_options(parser: argparse.ArgumentParser) -> None:
    options.add_data(parser)
    parser.add_argument("benchmark", help="such as cifar100, or folders for your own images")
    parser.add_argument("--out", type=Path, default=Path(), metavar="FILE")
    parser.add_argument("--seed", dest="split_seed", help="default: 0")
    for side in ("seen", "unseen"):
        parser.add_argument(
            f"--{side}",
            metavar="LIST",
            help=f"the {side} subtypes: names with commas between, or a file with one on each line",
        )
    parser.add_argument("--seen-per-supertype", metavar="N", help="or half, uneven or official")
    parser.add_argument("--images-per-subtype", metavar="N", help="a cap on the training pool")
    parser.add_argument("--rank", help="inat25's supertypes: order (default) or family")
    parser.add_argument("--val-fraction", metavar="SHARE", help="default: 0.1")


def run(arguments: argparse.Namespace) -> None:
    from subtype_shift.data.subtype_lists import subtype_names
    from subtype_shift.study import Study

    lists = {"seen": subtype_names(arguments.seen), "unseen": subtype_names(arguments.unseen)}
    if any(lists.values()) and arguments.seen_per_supertype:
        raise SubtypeShiftError("Give either --seen-per-supertype, or --seen and --unseen.")
    study = Study.from_values(options.given(arguments, tuple(Study.model_fields)) | lists)
    from subtype_shift.data.benchmarks import BENCHMARKS
    from subtype_shift.data.manifest import MANIFEST_FILE
    from subtype_shift.predictions import SPLITS
    from subtype_shift.study.dataset import Dataset
    from subtype_shift.tables.writing import check_outputs

    path = arguments.out / MANIFEST_FILE if arguments.out.is_dir() else arguments.out
    check_outputs({"split --out": path}, [arguments.hierarchy, arguments.leave_out])
    manifest = Dataset(study).manifest
    manifest.save(path)
    counts = ", ".join(f"{len(manifest.rows(split)):,} {split}" for split in SPLITS)
    print(
        f"{BENCHMARKS[study.benchmark].title}: {len(manifest.supertypes)} supertypes, "
        f"{len(manifest.seen_subtypes):,} seen and {len(manifest.unseen_subtypes):,} unseen "
        f"subtypes; {counts}.\nWrote {path}"
    )
