"""The files in a run's folder, and the content of its run.json."""

from pydantic import Field

from subtype_shift.specs import Frozen, RunSpec, SplitSpec

RECORD_FILE, EXAMPLES_FILE, CHECKPOINT_FILE = "run.json", "examples.npz", "checkpoint.safetensors"
DETECTORS_FILE, FEATURES_FILE = "detectors.npz", "features.npz"
OWN_SCORE_FILES = "score-*.npz"


class ImportNote(Frozen):
    """The names as the user typed them. The run's specs hold them in lower case."""

    benchmark: str
    model: str
    probabilities: bool = False  # then the logits are their logs, and the energy score is constant


class RunRecord(Frozen):
    """The content of run.json. It is written last, so it marks a finished run.

    An imported run has only `split`, `spec` and `imported`.
    """

    split: SplitSpec
    manifest_digest: str | None = None
    spec: RunSpec
    network: str | None = None  # see training/identity.py
    imported: ImportNote | None = None
    parameter_count: int | None = None
    commit: str | None = None
    hardware: str | None = None
    precision: str | None = None
    micro_batch: int | None = None  # images in a pass, if gradients were accumulated
    versions: dict[str, str] = Field(default_factory=dict)
    selected_epoch: int | None = None
    input_size: int | None = None  # what the selected model enlarges images to
    history: list[dict[str, float]] = Field(default_factory=list)
    first_stage: list[dict[str, float]] = Field(default_factory=list)  # two_stage's subtype epochs
    dispersion: list[float] | None = None  # of each supertype's training features
