"""A recipe as a scikit-learn classifier."""

from typing import Any, Self

import numpy as np

from annlang.api import plan_text
from annlang.engine.fit import fit
from annlang.engine.machine import available_cores
from annlang.engine.samples import Samples
from annlang.engine.steps import Runner
from annlang.engine.workers import Workers
from annlang.language.plan import Plan
from annlang.model.predictor import Unseen
from annlang.plugin import Classes, Floats, Mistake
from annlang.plugin.guard import frozen
from annlang.stats.seeds import Place
from annlang.stats.splits import number
from annlang.targets.predictions import Predictions

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils import check_random_state
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data
except ImportError as error:
    raise ImportError("RecipeClassifier needs scikit-learn: pip install scikit-learn") from error

_VALUES: dict[str, Any] = {"dtype": np.float32, "ensure_all_finite": "allow-nan"}


class RecipeClassifier(ClassifierMixin, BaseEstimator):
    """Runs the steps of a study in `fit`, gene selection included, so that scikit-learn can validate them all.

    `recipe` holds steps alone, such as "panel 20; backend committee; roundrobin 5 x10": the samples, labels and outer
    loop are scikit-learn's business. `random_state` takes the place of `seed`, and `n_jobs` counts threads (-1 for
    all cores). After `fit`, `support_` marks the columns of the panel.
    """

    def __init__(self, recipe: str = "roundrobin 5 x2", *, random_state: Any = 1, n_jobs: int | None = None) -> None:
        self.recipe = recipe
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Samples that share a value of `groups` stay on one side of the recipe's own splits."""
        plan = self._plan()
        matrix, targets = validate_data(self, X, y, **_VALUES)
        check_classification_targets(targets)
        check_consistent_length(matrix, groups)
        self.classes_, labels = np.unique(targets, return_inverse=True)
        numbered = np.arange(len(labels)) if groups is None else number(np.asarray(groups).astype(str))
        if len(self.classes_) < 2 or numbered.max() == 0:
            raise ValueError("There is only one class or one group, and a classifier needs two or more.")
        samples = Samples.plain(frozen(matrix), Classes(labels, tuple(map(str, self.classes_))), numbered)
        seed = self.random_state
        place = Place(int(seed if isinstance(seed, int | np.integer) else check_random_state(seed).randint(2**31)))
        jobs = self.n_jobs or 1
        with Workers(jobs if jobs > 0 else max(1, available_cores() + 1 + jobs)) as workers:
            runner = Runner(plan.recipe, samples, place.at("final"), final=True, parallel_map=workers.map)
            self.predictor_ = fit(runner).last.predictor
        self.support_ = np.isin(np.arange(matrix.shape[1]), self.predictor_.input_columns())
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Probabilities under `calibrate`. Otherwise the committee's votes, scaled to sum to 1."""
        predictions = self._predictions(X)
        votes = predictions.votes + 1e-12 if predictions.probabilities is None else predictions.probabilities
        return votes / votes.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> np.ndarray:
        calls = self._predictions(X).calls
        return self.classes_[calls]

    def _predictions(self, X: Any) -> Predictions:
        check_is_fitted(self)
        return self.predictor_.predict(Unseen(validate_data(self, X, reset=False, **_VALUES)))

    def _plan(self) -> Plan:
        plan = plan_text(self.recipe)
        for word, span in plan.spans.items():
            if word not in ("title", "calibrate"):
                raise Mistake(f"`{word}` has no meaning in a scikit-learn classifier.", "Give steps alone.", span)
        if plan.recipe.aligner or ((calibrate := plan.recipe.decisions.calibrate) and calibrate.prevalence):
            raise Mistake("A scikit-learn classifier knows no cohorts, and no prevalence.", "Use `annlang.run`.")
        if plan.gene_list_files or any(one.required or one.excluded for one in plan.recipe.selectors):
            raise Mistake("A scikit-learn classifier knows no gene by name.", "Select those columns before it.")
        return plan
