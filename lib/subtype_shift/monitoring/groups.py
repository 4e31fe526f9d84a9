"""Finding groups of new inputs: places where a batch has more rows than the reference explains.

It is a scan statistic (Kulldorff 1997) over nearest neighbours. Pool a batch with the reference. If
only the class mix has changed, a reference row stands for a number of batch rows that depends on
its class alone. So a neighbourhood's count of batch rows has about a binomial tail.
"""

import base64
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import NonNegativeInt, PositiveFloat, model_validator
from scipy.sparse import csr_array
from scipy.special import betainc, log_softmax, rel_entr

from subtype_shift.monitoring.logs import Block
from subtype_shift.specs import Frozen
from subtype_shift.tables.cells import is_blank

REFERENCE_ROWS, BATCH_ROWS, DIMENSIONS = 3000, 2000, 384  # more are sampled, or projected
SIZES = np.array([15, 30, 60])  # of the neighbourhoods that are tested
VOTERS = 10  # the nearest reference rows, whose labels give a row its class probabilities
MOST_GROUPS, FEWEST_ROWS = 10, 20
FLOOR = 1e-6  # smaller probabilities count as equal, since a log may have rounded them


class Group(NamedTuple):
    rows: list[int]  # positions in the log, from 0, most typical first
    expected: float  # the number of rows that the reference explains there
    p_value: float  # allowing for the search within the batch
    answers: dict[int, int]  # how often the model gave each class, commonest first


class Atlas(Frozen):
    """A sample of the reference's rows, each as a point on a sphere with int8 coordinates.

    Only the few strongest principal axes are fitted, and shrunk so that they do not drown the rest.
    More would suit the reference's own rows better than a batch's, which would then look alike.
    """

    labels: tuple[NonNegativeInt, ...]
    mean: tuple[float, ...]
    spread: tuple[PositiveFloat, ...]
    axes: str  # float32, in base 64. Each one's squared length is the share that is taken off it.
    points: str  # int8, in base 64

    @classmethod
    def fit(
        cls,
        values: np.ndarray,
        labels: np.ndarray,
        groups: np.ndarray | None = None,
        logits: bool = False,
    ) -> Self:
        order = _by_content(values := _log_probabilities(values) if logits else values)
        keys = _keys(np.arange(len(order)), None if groups is None else groups[order])
        kept = order[_sample(keys, REFERENCE_ROWS)]
        values = values[kept].astype(float)
        mean, spread = values.mean(axis=0), values.std(axis=0)
        spread[(spread <= 1e-9 * np.abs(mean)) | logits] = 1
        spread *= np.linalg.norm((values - mean) / spread) / len(kept) ** 0.5 or 1
        scaled = _scaled(values, mean, spread)
        variances, axes = np.linalg.eigh(scaled.T @ scaled)
        top = -1 - min(len(kept) // 60, len(axes) // 8)
        ratios = (variances[top].clip(0) + 1e-3) / (variances[top:].clip(0) + 1e-3)
        axes = (axes[:, top:] * np.sqrt(1 - ratios**0.25)).astype("<f4")
        arrays = {"axes": axes, "points": _on_sphere(values, mean, spread, axes)}
        packed = {name: base64.b64encode(each.tobytes()).decode() for name, each in arrays.items()}
        return cls(
            labels=labels[kept].tolist(), mean=mean.tolist(), spread=spread.tolist(), **packed
        )

    @model_validator(mode="after")
    def _whole(self) -> Self:
        self.arrays()
        return self

    def arrays(self) -> tuple[np.ndarray, ...]:
        """The points, and then the arguments of `_on_sphere`."""
        width, (points, axes) = len(self.mean), map(base64.b64decode, (self.points, self.axes))
        return (
            np.frombuffer(points, np.int8).reshape(len(self.labels), min(width, DIMENSIONS) + 1),
            *np.array([self.mean, self.spread]),
            np.frombuffer(axes, "<f4").reshape(min(width, DIMENSIONS), -1),
        )


def _log_probabilities(logits: np.ndarray) -> np.ndarray:
    values = log_softmax(logits.astype(float), axis=1).clip(np.log(FLOOR))
    return values - values.mean(axis=1, keepdims=True)


def _scaled(values: np.ndarray, mean: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """Standardise the columns, and add any beyond `DIMENSIONS` to the first ones."""
    scaled = np.zeros((len(values), min(len(mean), DIMENSIONS)), np.float32)
    for start in range(0, len(mean), DIMENSIONS):
        part = slice(start, start + DIMENSIONS)
        scaled[:, : len(mean[part])] += (values[:, part] - mean[part]) / spread[part]
    return scaled.clip(-1e6, 1e6)


def _on_sphere(
    values: np.ndarray, mean: np.ndarray, spread: np.ndarray, axes: np.ndarray
) -> np.ndarray:
    """Angles find better neighbours than distances do. The last coordinate keeps a row's length,
    which matters if there are few columns."""
    scaled = _scaled(values, mean, spread)
    points = np.c_[scaled - scaled @ axes @ axes.T, np.full(len(scaled), 0.4, np.float32)]
    points *= 127 / np.linalg.norm(points, axis=1, keepdims=True)
    return points.round().astype(np.int8)


def _by_content(values: np.ndarray) -> np.ndarray:
    """An order of the rows that does not depend on the order that they came in."""
    return (values @ np.sqrt(np.arange(2, 2 + values.shape[1]))).argsort()


def _keys(positions: np.ndarray, groups: np.ndarray | pd.Series | None) -> np.ndarray:
    """A pseudo-random number for each row, which the rows of one `group` share."""
    keys = pd.util.hash_array(positions)
    if groups is None:
        return keys
    names = pd.Categorical(groups)
    return np.where(is_blank(names), keys, pd.util.hash_array(names))


def _sample(keys: np.ndarray, size: int) -> np.ndarray:
    """One row for each of the smallest keys, so that near-copies count once."""
    return np.unique(keys, return_index=True)[1][:size]


class _Rows(NamedTuple):
    keys: np.ndarray
    positions: np.ndarray
    answers: np.ndarray
    points: np.ndarray

    def take(self, rows: np.ndarray) -> "_Rows":
        return _Rows._make(each[rows] for each in self)


class _Ball(NamedTuple):
    centre: np.ndarray
    radius: float  # squared, as all distances are
    explained: float  # the share of its batch rows
    p_value: float


class Scan:
    """Keeps a sample of each batch while a log is read, and then looks for groups in it."""

    def __init__(self, logit_atlas: Atlas | None, feature_atlas: Atlas | None) -> None:
        self.atlases = {"features": feature_atlas, "logits": logit_atlas}
        self.used: str | None = None
        self.samples: dict[str, _Rows] = {}
        self.sizes = Counter[str]()

    def watch(self, blocks: Iterable[Block]) -> Iterator[Block]:
        for block in blocks:
            # Rounded probabilities would pile up where the reference has no pile.
            usable = {"features": block.features is not None, "logits": block.rounding <= FLOOR}
            for name, atlas in self.atlases.items():
                if atlas and usable[name] and not self.used:
                    self.used, self.search = name, _search_of(atlas)
            for name, rows in self._by_batch(block) if self.used else ():
                self.sizes[name] += len(rows.keys)
                if name in self.samples:
                    rows = _joined([self.samples[name], rows])
                self.samples[name] = rows.take(_sample(rows.keys, self.search.batch_rows))
            yield block

    def groups(self, tail: float, again: Callable[[], Iterable[Block]]) -> dict[str, list[Group]]:
        """Each batch's groups, strongest first. `tail` is a batch's chance of a false one. `again`
        rereads the log, if a group was found in a sample that is not its whole batch."""
        balls = {name: self.search.balls(rows.points, tail) for name, rows in self.samples.items()}
        sampled = {n for n, rows in self.samples.items() if len(rows.keys) < self.sizes[n]}
        parts = [(name, rows) for name, rows in self.samples.items() if name not in sampled]
        blocks = again() if any(balls[name] for name in sampled) else ()
        reread = (part for block in blocks for part in self._by_batch(block) if part[0] in sampled)
        members = defaultdict(list)
        for source in (parts, reread):
            for name, rows in source:
                for place, ball in enumerate(balls[name]):
                    distances = np.square(rows.points - ball.centre).sum(axis=1)
                    inside = distances <= ball.radius
                    members[name, place].append(
                        np.c_[distances, rows.positions, rows.answers][inside]
                    )
                    rows = rows.take(~inside)
        found: dict[str, list[Group]] = {name: [] for name in balls}
        for (name, place), pieces in members.items():
            table, ball = np.vstack(pieces), balls[name][place]
            positions, answers = table[table[:, 0].argsort(), 1:].T.astype(int).tolist()
            called = dict(Counter(answers).most_common())
            found[name].append(Group(positions, len(table) * ball.explained, ball.p_value, called))
        return found

    def _by_batch(self, block: Block) -> Iterator[tuple[str, _Rows]]:
        values = block.features if self.used == "features" else _log_probabilities(block.logits)
        assert values is not None
        positions = block.rows.index.to_numpy()
        keys = _keys(positions, block.rows.get("group"))
        rows = _Rows(keys, positions, block.predicted, _on_sphere(values, *self.search.scale))
        for name, mine in block.rows.groupby("batch", observed=True).indices.items():
            yield str(name), rows.take(np.asarray(mine))


def _joined(parts: list[_Rows]) -> _Rows:
    return _Rows._make(map(np.concatenate, zip(*parts, strict=True)))


class _Search:
    """Holds what every batch's search needs of the reference."""

    def __init__(self, atlas: Atlas) -> None:
        self.exact, *self.scale = atlas.arrays()
        self.batch_rows = min(BATCH_ROWS, 2 * len(atlas.labels))
        _, self.labels, self.sizes = np.unique(
            atlas.labels, return_inverse=True, return_counts=True
        )
        # Equal rows must be neighbours in a random order, whichever side they are from.
        shape = len(self.labels) + BATCH_ROWS, self.exact.shape[1]
        self.jitter = np.random.default_rng(0).random(shape, np.float32) - 0.5
        self.points = self.exact + self.jitter[: len(self.labels)]
        if len(self.labels) >= FEWEST_ROWS:
            own = _distances(self.points, self.points)
            np.fill_diagonal(own, np.inf)
            self.votes = self._votes(own)

    def _votes(self, distances: np.ndarray) -> csr_array:
        """Each row's class probabilities if the classes were equally common, from its `distances`
        to the reference's rows."""
        labels = self.labels[distances.argpartition(VOTERS)[:, :VOTERS]]
        votes = 1 / self.sizes[labels]
        cells = np.arange(labels.size) // VOTERS, labels.ravel()
        shares = (votes / votes.sum(axis=1, keepdims=True)).ravel()
        return csr_array((shares, cells), (len(labels), len(self.sizes)))

    def _weights(self, votes: csr_array) -> np.ndarray:
        """How many batch rows a reference row of each class stands for. They make the reference's
        votes add up to the batch's (Lipton et al. 2018), and are found by EM."""
        weights = np.full(len(self.sizes), votes.shape[0] / len(self.labels))
        wanted, by_class = votes.sum(axis=0), self.votes.T
        for _ in range(30):
            ratios = (wanted + 0.01) / (by_class @ weights[self.labels] + 0.01)
            weights *= np.bincount(self.labels, self.votes @ ratios) / self.sizes
        return weights + 1e-9

    def balls(self, batch: np.ndarray, tail: float) -> list[_Ball]:
        known, count = len(self.points), len(batch)
        if min(known, count) < FEWEST_ROWS:
            return []
        batch = batch[_by_content(batch)]
        pool = np.vstack([self.points, batch + self.jitter[known : known + count]])
        distances = _distances(pool[known:], pool)
        votes = self._votes(distances[:, :known])
        by_class = self._weights(votes)
        weights = np.r_[by_class[self.labels], np.zeros(count)]
        # A few heavy rows explain as much as many light ones, but less surely. The typical weight
        # nearby is their mean square over their mean, with a little of every class.
        # Votes hardly measure a class of few rows, so it may have most rows that give it any.
        most = (votes > 0).sum(axis=0) / self.sizes * VOTERS / (VOTERS + self.sizes)
        moments = np.maximum(by_class, most)[:, None] ** [1, 2]
        moments = np.vstack([self.votes @ moments, votes @ moments])
        moments += 0.1 * np.mean(by_class[:, None] ** [1, 2], axis=0)

        sizes = SIZES[: np.searchsorted(SIZES, len(pool) - 1)]
        np.fill_diagonal(distances[:, known:], np.inf)  # a centre is no evidence for itself
        near = distances.argpartition(sizes[-1])[:, : sizes[-1]]
        near = np.take_along_axis(near, np.take_along_axis(distances, near, 1).argsort(), 1)
        explained, first, second = (
            each[near].cumsum(axis=1)[:, sizes - 1] for each in (weights, *moments.T)
        )
        unit, free, found = second / first, np.arange(len(pool)) >= known, list[_Ball]()
        while len(found) < MOST_GROUPS:
            counts = free[near].cumsum(axis=1)[:, sizes - 1] * free[known:, None]
            tails = betainc(counts + 1e-9, explained / unit + 1, unit / (1 + unit))
            row, size = np.unravel_index(tails.argmin(), tails.shape)
            # Bonferroni's bound, in which a centre's nested neighbourhoods count as one.
            if (p_value := float(tails[row, size] * count)) > tail:
                break
            seed, exact = near[row, : sizes[size]], np.vstack([self.exact, batch])
            ball, inside = _grown(exact, free, weights, unit[row, size], seed)
            found.append(ball._replace(p_value=p_value))
            free[inside] = free[seed] = False
        return found


_search_of = lru_cache(2)(_Search)


def _distances(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Squared distances, but for a constant in each row."""
    distances = (-2 * rows) @ others.T
    distances += np.einsum("ij,ij->i", others, others)
    return distances


def _grown(
    pool: np.ndarray, free: np.ndarray, weights: np.ndarray, unit: float, inside: np.ndarray
) -> tuple[_Ball, np.ndarray]:
    """Move a ball to the mean of its batch rows, and give it the radius that is most surprising."""
    for _ in range(3):
        centre = pool[inside[free[inside]]].mean(axis=0, dtype=np.float32)
        distances = np.square(pool - centre).sum(axis=1)
        order = distances.argsort()
        # A ball holds all the rows that tie.
        ends = np.searchsorted(distances[order], distances[order], "right") - 1
        counts, others = np.cumsum([free[order], weights[order] / unit], axis=1)[:, ends]
        usual = (counts + others) / (1 + unit)
        surprise = rel_entr(counts, usual * unit) + rel_entr(others, usual)
        last = np.where(free[order], surprise * np.sign(counts - unit * others), -np.inf).argmax()
        inside = order[: ends[last] + 1]
    return _Ball(centre, distances[order[last]], unit * others[last] / counts[last], 1), inside
