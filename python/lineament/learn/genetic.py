"""Feature selection by genetic search, for any estimator in scikit-learn's style."""

import copy
import numbers
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lineament._checks import as_integer
from lineament._storage import Contents, Storable
from lineament.learn.estimator import Estimator, as_table, as_targets
from lineament.learn.evolution import Search, Subset

Split = tuple[NDArray[Any], NDArray[Any]]


class GeneticSelector(Estimator, Storable):
    """Keeps the columns, or groups of columns, on which `estimator` scores best when held out.

    Args:
        estimator: Anything with `fit` and `score`. It is copied, never changed.
        groups: A label for each column. Columns of one label are kept or dropped together.
        max_features: The most groups (without `groups`, columns) to keep.
        cv: A number of shuffled folds, a splitter, or a list of (train, test) indices.
        scoring: A function of (estimator, X, y) whose larger values are better, or the name of
            a scikit-learn scorer. The default is the estimator's `score`.
        population: The subsets alive at one time. Each generation breeds half as many.
        generations: How long to search.
        random_state: The seed of the search and of the folds.

    Attributes:
        support_: Whether each column is kept.
        best_score_: The mean held-out score of those columns.
        history_: (generations + 1, 2), the best and the mean score of each generation.

    A saved selector holds what it chose and not its estimator: set one before fitting it again.
    """

    _role = "transformer"
    _kind = "genetic-selector"

    def __init__(
        self,
        estimator: Any,
        groups: ArrayLike | None = None,
        max_features: int | None = None,
        cv: Any = 3,
        scoring: str | Callable[..., float] | None = None,
        population: int = 20,
        generations: int = 30,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.groups = groups
        self.max_features = max_features
        self.cv = cv
        self.scoring = scoring
        self.population = population
        self.generations = generations
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> "GeneticSelector":
        """Search (samples, features) for the best columns."""
        if not hasattr(self.estimator, "fit"):
            raise TypeError(f"estimator must have a fit method, and {self.estimator!r} has none")
        table = as_table(X, np.float64)
        targets = as_targets(y, len(table))
        gene_of = self._genes(table.shape[1])
        genes = int(gene_of.max()) + 1
        cap = genes if self.max_features is None else self.max_features
        search = Search(
            genes, as_integer(cap, "max_features", 1), self.population, self.generations
        )
        seed = self.random_state
        random = np.random.default_rng(seed.randint(2**31) if hasattr(seed, "randint") else seed)
        splits, scorer = self._splits(table, targets, random), self._scorer()

        def error(subset: Subset) -> float:
            kept = table[:, np.isin(gene_of, subset)]
            scores = []
            for train, test in splits:
                model = copy.deepcopy(self.estimator)
                model.fit(kept[train], targets[train])
                scores.append(scorer(model, kept[test], targets[test]))
            return np.inf if np.isnan(scores).any() else -float(np.mean(scores))

        found = search.run(lambda subsets: [error(subset) for subset in subsets], random)
        if not np.isfinite(found.error):
            raise ValueError("no subset got a finite score: give more samples or fewer folds")
        self.support_ = np.isin(gene_of, found.best)
        self.best_score_, self.history_ = -found.error, -found.history
        self.n_features_in_ = table.shape[1]
        return self

    def transform(self, X: ArrayLike) -> NDArray[Any]:
        """The kept columns."""
        single = getattr(X, "dtype", None) == np.float32
        return self._fitted_table(X, np.float32 if single else np.float64)[:, self.support_]

    def fit_transform(self, X: ArrayLike, y: ArrayLike) -> NDArray[Any]:
        """`fit`, then `transform`."""
        return self.fit(X, y).transform(X)

    def get_support(self, indices: bool = False) -> NDArray[Any]:
        """The kept columns as a mask or as indices, as scikit-learn's selectors give them."""
        self._require_fitted()
        return np.flatnonzero(self.support_) if indices else self.support_.copy()

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[Any]:
        """The names of the kept columns; without `input_features`, x0, x1 and so on."""
        support = self.get_support()
        names = [f"x{n}" for n in range(len(support))] if input_features is None else input_features
        return np.asarray(names, object)[support]

    def _genes(self, columns: int) -> NDArray[np.intp]:
        labels = np.arange(columns) if self.groups is None else np.asarray(self.groups)
        if labels.shape != (columns,):
            raise ValueError(f"groups must label each of {columns} columns, not be {labels.shape}")
        return np.unique(labels, return_inverse=True)[1]

    def _splits(
        self, table: NDArray[Any], targets: NDArray[Any], random: "np.random.Generator"
    ) -> list[Split]:
        if not isinstance(self.cv, numbers.Integral):
            return list(self.cv.split(table, targets) if hasattr(self.cv, "split") else self.cv)
        folds = as_integer(self.cv, "cv", 2)
        if len(table) < folds:
            raise ValueError(f"{len(table)} sample(s) cannot fill {folds} folds: lower cv")
        # Dealing the samples out in order of their targets gives each fold its share of a class.
        order = random.permutation(len(table))
        order = order[np.argsort(targets[order], kind="stable")]
        return [(np.setdiff1d(order, order[f::folds]), order[f::folds]) for f in range(folds)]

    def _scorer(self) -> Callable[..., float]:
        if isinstance(self.scoring, str):
            from sklearn.metrics import get_scorer  # only its users know these names

            return get_scorer(self.scoring)
        return self.scoring or (lambda model, X, y: model.score(X, y))

    def _to_contents(self) -> Contents:
        self._require_fitted()
        params = {n: getattr(self, n) for n in ("max_features", "population", "generations")}
        params["groups"] = None if self.groups is None else np.asarray(self.groups)
        arrays = {"support": self.support_, "history": np.nan_to_num(self.history_)}
        return Contents({"params": params}, arrays)

    @classmethod
    def _from_contents(cls, contents: Contents) -> "GeneticSelector":
        selector = cls(None, **contents.settings["params"])
        selector.support_ = contents.array("support", (None,), np.bool_)
        selector.history_ = contents.array("history", (None, 2), np.float64)
        selector.best_score_ = float(selector.history_[-1, 0])
        selector.n_features_in_ = len(selector.support_)
        return selector
