"""Write a run's outputs and features for a folder of images, as a log for `monitor` and `apply`."""

import argparse
from pathlib import Path

from subtype_shift.cli import options


def add_options(parser: argparse.ArgumentParser) -> None:
    options.add_run(parser)
    parser.add_argument("images", type=Path, help="a folder, which is read with those below it")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="FILE", help=".csv, .tsv or .parquet"
    )
    parser.add_argument("--device", default="auto", help="auto, cpu, mps, cuda or cuda:N")


def run(arguments: argparse.Namespace) -> None:
    found, study = options.named_run(arguments)
    from subtype_shift.auditing.export import image_log
    from subtype_shift.tables.writing import check_outputs, write_blocks

    check_outputs({"predict --out": arguments.out}, [arguments.hierarchy, arguments.leave_out])
    study.require_checkpoint(found, "Predicting")
    write_blocks(image_log(found, arguments.images, arguments.device), arguments.out)
    print(
        f"Wrote {found.title}'s outputs to {arguments.out}. The monitor's reference comes from:\n"
        f"  {found.command('export')} --features --out reference.parquet"
    )
