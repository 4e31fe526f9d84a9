"""Write examples/cifar100-resnet18.csv: a seeded sample of the shipped ResNet-18's answers."""

from subtype_shift.auditing.export import run_table
from subtype_shift.locations import PROJECT, SHIPPED_RESULTS
from subtype_shift.study import Study
from subtype_shift.tables.writing import write_blocks

(run,) = Study(models=("resnet18",), runs_dir=SHIPPED_RESULTS).runs()
sample = run_table(run).groupby(["split", "subtype"]).sample(20, random_state=0).sort_index()
write_blocks([sample.round(2)], PROJECT / "examples" / "cifar100-resnet18.csv")
