"""The genetic search of Shin and Gwun (2011), over subsets of anything."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lineament._checks import as_integer
from lineament._progress import track

Subset = tuple[int, ...]
Genes = NDArray[np.bool_]

# Equation 2: fitness falls in a straight line from the best rank to the worst.
_BEST_FITNESS, _WORST_FITNESS = 20.0, 1.0
_MOST_CUTS = _MOST_MUTATIONS = 4
# How often a child that was seen before is bred again.
_ATTEMPTS = 20


@dataclass(frozen=True)
class Evolution:
    """The outcome of a search."""

    best: Subset
    error: float
    history: NDArray[np.float64]
    """(generations + 1, 2): the population's least and mean error, from the first, random one."""
    evaluations: int
    """How many different subsets were scored."""


@dataclass(frozen=True)
class Search:
    """A search for at least one and at most `cap` of `genes` things."""

    genes: int
    cap: int
    population: int
    generations: int

    def __post_init__(self) -> None:
        as_integer(self.population, "population", 2, 100_000)
        as_integer(self.generations, "generations", 0, 1_000_000)

    def run(
        self, errors_of: Callable[[list[Subset]], list[float]], random: "np.random.Generator"
    ) -> Evolution:
        """Minimise the error. `errors_of` gets each generation's new subsets, and none twice."""
        errors: dict[Subset, float] = {}
        # A small problem runs out of subsets. No search reaches the end of those with 30 members.
        possible = sum(math.comb(self.genes, size + 1) for size in range(min(self.cap, 30)))

        def newcomers(count: int, make: Callable[[], Genes]) -> list[Subset]:
            found: dict[Subset, None] = {}
            count = min(count, possible - len(errors))
            for _ in range(count * _ATTEMPTS):
                subset = self._within_limits(make(), random)
                if subset not in errors:
                    found[subset] = None
                if len(found) == count:
                    break
            errors.update(zip(found, errors_of(list(found)), strict=True))
            return list(found)

        def stranger() -> Genes:
            return random.random(self.genes) < min(0.5, self.cap / self.genes)

        def child() -> Genes:
            fitness = np.linspace(_BEST_FITNESS, _WORST_FITNESS, len(ranked))
            mother, father = random.choice(len(ranked), 2, p=fitness / fitness.sum())
            return self._mutate(self._cross(ranked[mother], ranked[father], random), random)

        ranked: list[Subset] = []
        history = []
        for generation in track(range(self.generations + 1), "Evolving"):
            count, make = (
                (self.population // 2, child) if generation else (self.population, stranger)
            )
            # Children replace the worst. Of equal errors, the smaller subset is the better.
            ranked += newcomers(count, make)
            ranked = sorted(ranked, key=lambda s: (errors[s], len(s), s))[: self.population]
            history.append((errors[ranked[0]], np.mean([errors[subset] for subset in ranked])))
        return Evolution(ranked[0], errors[ranked[0]], np.array(history), len(errors))

    def _cross(self, mother: Subset, father: Subset, random: "np.random.Generator") -> Genes:
        parents = np.zeros((2, self.genes), bool)
        parents[0, list(mother)] = parents[1, list(father)] = True
        cuts = 1 + random.permutation(self.genes - 1)[: random.integers(_MOST_CUTS) + 1]
        places = np.arange(self.genes)
        return parents[np.searchsorted(np.sort(cuts), places, "right") % 2, places]

    def _mutate(self, genes: Genes, random: "np.random.Generator") -> Genes:
        # Small steps are the likeliest: they finish the climb that crossing begins.
        count = min(random.geometric(0.6), _MOST_MUTATIONS)
        genes[random.permutation(self.genes)[:count]] ^= True
        return genes

    def _within_limits(self, genes: Genes, random: "np.random.Generator") -> Subset:
        chosen = np.flatnonzero(genes) if genes.any() else random.integers(self.genes, size=1)
        return tuple(sorted(random.permutation(chosen)[: self.cap].tolist()))
