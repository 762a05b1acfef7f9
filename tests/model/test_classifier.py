import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import annlang
from annlang import RecipeClassifier
from synthetic import simulated, votes


@parametrize_with_checks([RecipeClassifier(), RecipeClassifier("panel 2; backend committee; roundrobin 3 x2")])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_in_a_pipeline_a_search_and_cross_validation():
    matrix, sheet = simulated(classes=3, samples=45, effect=3)
    pipeline = make_pipeline(StandardScaler(), RecipeClassifier("ftest keep 9; roundrobin 3"))
    assert cross_val_score(pipeline, matrix, sheet["class"], cv=3).mean() > 0.9
    recipes = [f"ftest keep {genes}; roundrobin 3" for genes in (1, 9)]
    search = GridSearchCV(RecipeClassifier(), {"recipe": recipes}, cv=3).fit(matrix, sheet["class"])
    assert np.flatnonzero(search.best_estimator_.support_).tolist() == list(range(9))


def test_it_is_the_final_model_of_the_same_study():
    matrix, sheet = simulated(effect=1)
    recipe = "center; ftest keep 5; roundrobin 4"
    expected = votes(annlang.run(f"validate off; {recipe}", matrix, labels=sheet).model.predict(matrix))
    found = RecipeClassifier(recipe).fit(matrix, sheet["class"]).predict_proba(matrix)
    assert found == pytest.approx(expected.to_numpy(), abs=1e-6)


def test_settings_are_refused():
    matrix, sheet = simulated()
    with pytest.raises(annlang.Mistake, match="`holdout` has no meaning"):
        RecipeClassifier("holdout 5; roundrobin 3").fit(matrix, sheet["class"])
