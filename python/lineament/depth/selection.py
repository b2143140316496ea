"""The paper's genetic search for the filters that are worth computing."""

import hashlib
import io
import json
import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lineament._batch import map_here
from lineament._checks import as_integer, as_real
from lineament._files import PathLike, write_json
from lineament._images import ImageLike
from lineament.datasets.depth_maps import DepthLike
from lineament.depth.features import Neighbourhoods, filter_layout
from lineament.depth.filter_bank import FILTER_NAMES, as_filters
from lineament.depth.pairs import FOLDS, Pairs
from lineament.depth.pictures import draw_convergence
from lineament.depth.ridge import Folds, Table
from lineament.depth.rows import Samples
from lineament.learn.algebra import product
from lineament.learn.evolution import Search, Subset

# Rows err together, so a few spread over the image rank subsets as all of them would.
_ROWS = 8
_EVERY_FILTER = as_filters(None)


@dataclass(frozen=True, repr=False, eq=False)
class Selection:
    """What a search chose. Errors are the mean |log₁₀ p − log₁₀ t| on held-out images."""

    filters: tuple[int, ...]
    """For `DepthEstimator(filters=...)`."""
    error: float
    full_error: float
    """With all 17 filters."""
    history: NDArray[np.float64]
    """(generations + 1, 2): the population's least and mean error."""
    evaluations: int

    @property
    def names(self) -> list[str]:
        """The filters by name."""
        return [FILTER_NAMES[number] for number in self.filters]

    def __repr__(self) -> str:
        names = ", ".join(self.names)
        return f"Selection({names}; error {self.error:.4f}, with all {self.full_error:.4f})"

    def _repr_png_(self) -> bytes | None:
        png = io.BytesIO()
        try:
            draw_convergence(self.history, self.full_error).save(png, "PNG")
        except ImportError:
            return None
        return png.getvalue()


def select_filters(
    images: Iterable[ImageLike],
    depths: Iterable[DepthLike],
    max_filters: int = 7,
    *,
    population: int = 20,
    generations: int = 40,
    seed: int = 0,
    resume: "PathLike | None" = None,
) -> Selection:
    """Search for the filters with which the paper's model errs least on held-out images.

    Args:
        images: As for `DepthEstimator.fit`.
        depths: Likewise.
        max_filters: The most filters to keep.
        population: The subsets alive at one time. Each generation breeds half as many.
        generations: How long to search.
        seed: The same seed gives the same search.
        resume: A JSON file that records each generation's errors. If it exists, the search skips
            what is recorded there, and ends as an unbroken one would.
    """
    cap = as_integer(max_filters, "max_filters", 1, len(FILTER_NAMES))
    search = Search(len(FILTER_NAMES), cap, population, generations)
    random = np.random.default_rng(as_integer(seed, "seed", 0, 2**63 - 1))
    recorded, errors = _read_record(resume)
    fitness = Fitness(Pairs.of(images, depths))
    if recorded not in (None, fitness.fingerprint):
        raise ValueError(f"{resume} records a search on other pairs: name another file")

    def errors_of(subsets: list[Subset]) -> list[float]:
        new = [subset for subset in subsets if subset not in errors]
        errors.update(zip(new, map_here(fitness, new, "Scoring subsets"), strict=True))
        if resume is not None and new:
            write_json(resume, {"pairs": fitness.fingerprint, "errors": list(errors.items())})
        return [errors[subset] for subset in subsets]

    (full_error,) = errors_of([_EVERY_FILTER])
    found = search.run(errors_of, random)
    return Selection(found.best, found.error, full_error, found.history, found.evaluations)


class Fitness:
    """The held-out error of any subset of filters, from Gram matrices that all subsets share.

    IRLS runs once, on all filters. With its final weights fixed, a subset's regression is one
    small solve on that subset's rows and columns of the weighted Gram matrix.
    """

    def __init__(self, pairs: Pairs) -> None:
        layout = filter_layout(pairs.usual_size(), None)
        samples = Samples.of(pairs, Neighbourhoods(layout, _EVERY_FILTER))
        self._strength = samples.best_strength()
        tables = map(samples.table, samples.measured_rows(_ROWS))
        self._rows = list(map_here(self._prepare, tables, "Weighting patches"))
        digest = hashlib.sha256(samples.truths.tobytes())
        for table, _ in self._rows:
            digest.update(table.centre.tobytes())
        self.fingerprint = digest.hexdigest()

    def _prepare(self, table: Table) -> tuple[Table, Folds]:
        weights = table.regress(self._strength)
        sizes = np.abs(table.targets - product(table.design, weights))
        return table, table.moments((1 / np.maximum(sizes, sizes.mean() + 1e-6)).astype(np.float32))

    def __call__(self, subset: Subset) -> float:
        total = count = 0.0
        for table, folds in self._rows:
            kept = np.flatnonzero(np.isin(np.arange(folds.features) % len(FILTER_NAMES), subset))
            block = np.ix_(*[np.append(kept, [-2, -1])] * 2)
            small = Folds([part[block] for part in folds.parts], len(kept))
            for fold in range(FOLDS):
                weights = np.zeros(folds.features + 1)
                weights[np.append(kept, -1)] = small.weights(self._strength, fold)[:, 0]
                held_out = table.rows_of(fold)
                predicted = product(table.design[held_out], weights)
                total += np.abs(predicted - table.targets[held_out]).sum()
            count += len(table.targets)
        return float(total / count / math.log(10))


def _read_record(path: "PathLike | None") -> tuple[str | None, dict[Subset, float]]:
    if path is None or not Path(path).exists():
        return None, {}
    try:
        record = json.loads(Path(path).read_bytes())
        errors = {as_filters(subset): as_real(e, "an error", 0) for subset, e in record["errors"]}
        return str(record["pairs"]), errors
    except (LookupError, RecursionError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is not the record of a search: name another file") from error
