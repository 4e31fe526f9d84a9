"""Recording a training step as a CUDA graph, and replaying it.

A small network's step is a few hundred short kernels, and launching them takes longer than running
them. A replay launches them all at once, with fresh random draws. It runs none of the step's
Python, so whatever changes from step to step must be in a tensor whose address stays the same.
"""

import gc
import sys
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor

EAGER_STEPS = 2  # of each shape before its capture; they make the optimiser's state and workspaces


class Graphs:
    """Runs an optimiser's steps. While it is `active`, a step of a familiar shape is replayed."""

    def __init__(self, optimizer: torch.optim.Optimizer, device: torch.device) -> None:
        self.optimizer, self.device = optimizer, device
        self.rate = torch.zeros((), device=device)
        self.active = self.capturing = self.failed = False
        self.stream: torch.cuda.Stream | None = None
        self.met: Counter[Hashable] = Counter()
        self.captured: dict[Hashable, tuple[torch.cuda.CUDAGraph, list[Tensor], Tensor]] = {}

    @contextmanager
    def epoch(self, wanted: bool) -> Iterator[None]:
        """CUDA captures only on a side stream, so the steps around a capture run there too."""
        self.active = wanted and not self.failed
        if not self.active:
            yield
            return
        if self.stream is None:
            gc.collect()  # freeing an earlier run's graphs in mid-capture would spoil the capture
            self.stream = torch.cuda.Stream(self.device)
        usual = torch.cuda.current_stream(self.device)
        self.stream.wait_stream(usual)
        try:
            with torch.cuda.stream(self.stream):
                yield
        finally:
            usual.wait_stream(self.stream)

    def run(
        self, step: Callable[..., Tensor], inputs: Sequence[Tensor], rate: float, shape: Hashable
    ) -> Tensor:
        """`step(*inputs)` at a learning rate. The next step may overwrite the result."""
        self.optimizer.param_groups[0]["lr"] = self.rate.fill_(rate) if self.active else rate
        self.met[shape] += self.active
        if self.active and self.met[shape] > EAGER_STEPS and shape not in self.captured:
            self._capture(step, inputs, shape)
        if not self.active or shape not in self.captured:
            return step(*inputs)
        graph, slots, result = self.captured[shape]
        for slot, values in zip(slots, inputs, strict=True):
            slot.copy_(values)
        graph.replay()
        return result

    def _capture(
        self, step: Callable[..., Tensor], inputs: Sequence[Tensor], shape: Hashable
    ) -> None:
        """A capture runs nothing: the step is still to be taken, whether or not it succeeds."""
        group, generator = self.optimizer.param_groups[0], _generator(self.device)
        slots, before = [values.clone() for values in inputs], generator.clone_state()
        # AdamW refuses to be captured without this flag, and warns if it is run with it.
        group["capturable"] = self.capturing = True
        try:
            with torch.cuda.graph(graph := torch.cuda.CUDAGraph(), stream=self.stream):
                result = step(*slots)
            self.captured[shape] = graph, slots, result
        except RuntimeError as error:
            # PyTorch 2.11 leaves the generator in capture mode, where every draw would fail.
            generator.graphsafe_set_state(before)
            self.give_up(error)
        finally:
            group["capturable"] = self.capturing = False

    def give_up(self, error: RuntimeError) -> None:
        cause = str(error).strip().partition("\n")[0]
        print(f"CUDA graphs failed, so training goes on without: {cause}", file=sys.stderr)
        self.active, self.failed = False, True
        self.captured.clear()


def _generator(device: torch.device) -> torch.Generator:
    return torch.cuda.default_generators[device.index]
