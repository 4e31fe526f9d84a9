"""The temperature that a monitor chooses as the share of unseen subtypes in a batch grows."""

from collections.abc import Sequence

from subtype_shift.errors import SubtypeShiftError
from subtype_shift.monitoring.monitor import TOO_SMALL, Monitor
from subtype_shift.monitoring.trials import draw_batches
from subtype_shift.remedies.stand_ins import Outputs, pooled


def temperatures_by_share(monitor: Monitor, model: Outputs, shares: Sequence[float]) -> list[float]:
    """Show the monitor only the logits of one batch of test rows for each share. The batches are
    as large as the smaller test split."""
    test = pooled([model.seen, model.unseen])
    batches = list(draw_batches(model, len(test), shares, repeats=1, class_share=1))
    if not batches:
        raise SubtypeShiftError(TOO_SMALL)
    return [float(monitor.check(test.logits[rows])["temperature"][0]) for _, rows in batches]
