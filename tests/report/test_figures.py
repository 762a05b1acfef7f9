import base64
import io
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform
from sklearn import metrics
from sklearn.calibration import calibration_curve

from annlang.blocks.charts import Axis, Panel, Plot, Series, dots
from annlang.output.drawing import draw, save_png
from annlang.output.drawing.canvas import Canvas
from annlang.results.clustering import branches, classical_scaling, cut, leaf_order, pearson_tree
from annlang.results.panel_charts import PanelCharts, thinned
from annlang.results.usefulness import calibration_bins
from annlang.stats.estimates import Design
from annlang.stats.metrics import prevalence_weights
from annlang.targets.class_charts import roc_curve
from annlang.targets.risks import ClassRisks
from report_reading import texts_in

CLASSES = {"errors", "distances", "workflow"}
OF_A_PANEL = {"heat-map", "dendrogram", "mds"}
VALIDATED = CLASSES | {"confusion", "roc"}
OF_NETWORKS = {"learning-curves", "gene-ladder", "influence", "selection-frequency"}
OF_RISKS = {"calibration", "decision-curve"}
OTHER_TARGETS = {"workflow", "heat-map", "mds", "gene-effects", "gene-values", "selection-frequency", "permutation"}


def assert_has_charts(drawn, expected):
    assert {path.name for path in drawn.folder.glob("figures/*")} == {f"{name}.svg" for name in expected}


def series_of(chart, label, panel=0):
    return next(one for one in chart.panels[panel].series if one.label == label)


def pixels_of(canvas, folder):
    save_png(canvas.svg(), folder / "chart.png")
    with Image.open(folder / "chart.png") as picture:
        assert (picture.mode, round(picture.info["dpi"][0])) == ("RGB", 300)
        assert picture.width == pytest.approx(canvas.width / 72 * 300, abs=1)
        return np.array(picture)


@pytest.mark.parametrize(
    ("study", "expected"),
    [
        ("khan", OF_A_PANEL | VALIDATED | OF_NETWORKS),
        ("hostile", OF_A_PANEL | VALIDATED | OF_NETWORKS | {"tuning"}),
        ("one_gene", VALIDATED | {"learning-curves", "gene-values", "selection-frequency", "permutation", "survival"}),
        ("large", CLASSES - {"errors"} | OF_A_PANEL),
        (
            "assay",
            OF_A_PANEL
            | VALIDATED
            | {"gene-values", "selection-frequency", "flow", *OF_RISKS, "curve-genes", "curve-samples"},
        ),
        ("horizon", OF_A_PANEL | VALIDATED | {"survival", "flow"}),
        ("sites", OF_A_PANEL | VALIDATED | {"selection-frequency", "cohorts", "gene-effects"}),
        ("prognosis", OTHER_TARGETS | {"concordance", "survival", "auc-over-time", "gene-ladder", "flow", *OF_RISKS}),
        ("number", OTHER_TARGETS | {"flow", "r2", "predicted-against-true"}),
    ],
)
def test_a_study_gets_the_figures_that_it_gives_meaning(study, expected, request):
    assert_has_charts(request.getfixturevalue(study), expected)


@pytest.mark.parametrize(
    ("study", "files", "expected"),
    [
        ("assay", ["<b>$x$", "a long name " * 9, "c"], {"errors", "confusion", "roc", "flow", *OF_RISKS}),
        ("horizon", ["a"], {"errors", "confusion", "roc", "survival", "flow"}),
        ("prognosis", ["a", "b", "c"], {"concordance", "survival", "auc-over-time", "flow", *OF_RISKS}),
        ("number", ["a"], {"r2", "predicted-against-true"}),
    ],
)
def test_an_external_validation_gets_its_targets_figures(study, files, expected, validate, request):
    drawn = validate(request.getfixturevalue(study), *files)
    assert_has_charts(drawn, expected | {"gene-effects"})
    assert "<b>$x" not in drawn.page


def test_khans_dendrogram_groups_the_tumours_by_class(khan):
    view = PanelCharts(khan.findings)
    clusters = hierarchy.fcluster(view.sample_tree, 4, "maxclust")
    assert len(clusters) == len(view.rows)
    assert metrics.adjusted_rand_score(view.kinds[view.clustered], clusters) > 0.9


def test_the_heat_map_shows_each_named_genes_own_values(khan):
    view, dataset = PanelCharts(khan.findings), khan.findings.roster.dataset
    columns = [dataset.genes.index(gene) for gene in view.genes["gene"]]
    np.testing.assert_allclose(view.values, dataset.matrix[view.rows][:, columns])


def test_pictures_of_selected_genes_say_so(khan, large):
    for name in OF_A_PANEL:
        assert "selected on the training samples" in khan.charts[name].caption
        assert "the 100 best-ranked of the panel's 1,200 genes" in large.charts[name].caption
        assert "selected on the training samples" in large.charts[name].caption
    assert "of the 1,100 training samples" in large.charts["heat-map"].caption
    assert "first 1,000 of 1,200 genes" in large.page


def test_names_stay_text(hostile):
    shown = set(texts_in(hostile, "mds"))
    assert {"<b>bold</b>", "$x$ and $\\frac{", "_leading underscore", "肿瘤 がん"} <= shown
    assert len({text for text in shown if text.startswith("a name")}) == 2


@pytest.mark.parametrize("count", [2, 3, 30, 150])
def test_the_tree_is_scipys_on_pearson_distances(count):
    rows = np.random.default_rng(0).normal(size=(count, 12))
    tree = pearson_tree(rows)
    np.testing.assert_allclose(tree, hierarchy.linkage(rows, "average", "correlation"), atol=1e-7)
    assert leaf_order(tree).tolist() == hierarchy.leaves_list(tree).tolist()
    theirs = hierarchy.dendrogram(tree, no_plot=True)
    for ours, expected in zip(branches(tree), (np.array(theirs["icoord"]) / 10 / count, theirs["dcoord"]), strict=True):
        np.testing.assert_allclose(np.sort(ours.ravel()), np.sort(np.ravel(expected)))
    for clusters in range(2, min(count, 6) + 1):
        assigned = hierarchy.cut_tree(tree, clusters).ravel()
        expected = {frozenset(np.flatnonzero(assigned == one)) for one in range(clusters)}
        assert set(map(frozenset, cut(tree, clusters))) == expected


def test_tied_rows_give_a_valid_tree():
    for seed in range(20):
        tree = pearson_tree(np.random.default_rng(seed).integers(0, 2, (40, 4)).astype(float))
        assert hierarchy.is_valid_linkage(tree)
        assert hierarchy.is_monotonic(tree)


def test_cells_lie_the_same_way_up_in_the_png_and_the_svg(tmp_path):
    canvas, colours = Canvas(72), np.random.default_rng(0).integers(0, 255, (2, 3, 3), np.uint8)
    canvas.cells(14.4, 7.2, 43.2, 28.8, colours)
    np.testing.assert_array_equal(pixels_of(canvas, tmp_path)[np.ix_([60, 120], [90, 150, 210])], colours)
    image = ElementTree.fromstring(canvas.svg()).find(".//{*}image")
    picture = np.array(Image.open(io.BytesIO(base64.b64decode(image.get("href").split(",")[1]))))
    np.testing.assert_array_equal(picture[np.ix_([0, -1], [0, 150, -1])], colours)


@pytest.mark.parametrize(
    ("x_axis", "x", "tick"), [(Axis("x", (-1, 4)), 2, "2"), (Axis("x", (1, 900), log=True), 100, "100")]
)
def test_a_point_stands_at_the_ticks_of_its_values(x_axis, x, tick, tmp_path):
    panel = Panel("", x_axis, Axis("y", (2000, 0)), [Series([x], [500], dots("#ff0000"))])
    canvas = draw(Plot("", "", [panel], 150))
    down, across = np.argwhere((pixels_of(canvas, tmp_path) == [255, 0, 0]).all(axis=2)).mean(axis=0) * 72 / 300
    texts = {text.text: text.attrib for text in ElementTree.fromstring(canvas.svg()).findall(".//{*}text")}
    assert float(texts[tick]["x"]) == pytest.approx(across, abs=0.4)
    assert float(texts["500"]["y"]) - 0.35 * float(texts["500"]["font-size"]) == pytest.approx(down, abs=0.4)
    assert float(texts["1,500"]["y"]) - float(texts["500"]["y"]) == pytest.approx(75, abs=0.1)


def test_calibration_bins_are_scikit_learns_and_follow_a_stated_prevalence():
    random = np.random.default_rng(0)
    said = random.random(250)
    hits, design = random.random(250) < said, Design(np.arange(250))
    means, found, lows, highs = calibration_bins(ClassRisks("", said[None], design, happened=hits)).T
    np.testing.assert_allclose([found, means], calibration_curve(hits, said, n_bins=10, strategy="quantile"))
    assert ((lows <= found) & (found <= highs)).all()
    weights, bins = prevalence_weights(1 * hits, 0.1), np.argsort(said).reshape(10, 25)
    expected = np.average(hits[bins], axis=1, weights=weights[bins])
    stated = ClassRisks("", said[None], design, prevalence=0.1, happened=hits)
    np.testing.assert_allclose(calibration_bins(stated)[:, 1], expected)


def test_the_roc_curve_marks_each_evaluations_own_cut_off(assay):
    summary = assay.results.summary
    for panel, found in enumerate([summary["threshold"], summary["holdout"]["threshold"]]):
        point = series_of(assay.charts["roc"], "At the cut-off, with 95% intervals", panel)
        np.testing.assert_allclose([*point.x, *point.y], [1 - found["specificity"], found["sensitivity"]])


def test_the_distance_figure_draws_the_limits_that_decided_and_marks_who_was_withheld(horizon):
    samples, chart = horizon.results.predictions, horizon.charts["distances"]
    assert (samples["reason"] == "the vote is too far from its class").sum() > 5
    crosses, limits = series_of(chart, "Withheld"), series_of(chart, "Limit")
    assert sorted(crosses.x) == sorted(samples["distance"][~samples["diagnosed"]])
    at, heights = limits.x[::3], (limits.y[::3] + limits.y[1::3]) / 2
    assert all(x > at[np.abs(heights - y).argmin()] for x, y in zip(crosses.x, crosses.y, strict=True))


def test_wrong_calls_are_drawn_over_right_ones(horizon):
    chart = horizon.charts["distances"]
    wrong = set(series_of(chart, "Misclassified").y)
    are_wrong = [set(one.y) <= wrong for one in chart.panels[0].series if one.style.shape and not one.label]
    assert are_wrong == sorted(are_wrong)
    assert 0 < sum(are_wrong) < len(are_wrong)


def test_repeats_have_no_one_limit(hostile):
    limits = series_of(hostile.charts["distances"], "Limit")
    assert len(limits.x) == 3 * (hostile.results.predictions["set"] != "train").sum()


def test_the_workflow_credits_the_outer_loop_with_its_censored_samples(horizon):
    samples, texts = horizon.results.predictions, texts_in(horizon, "workflow")
    censored = samples["fold"].notna() & (samples["set"] != "train")
    assert f"{censored.sum()} more were only scored" in texts
    assert not any("unlabelled" in text for text in texts)


def test_the_workflow_shows_aligning_covariates_and_the_inner_loop(sites, prognosis, assay):
    for drawn, expected in (
        (sites, {"align by site"}),
        (prognosis, {"covariates age"}),
        (assay, {"Inner loop", "calibrate"}),
    ):
        assert expected <= set(texts_in(drawn, "workflow"))


def test_the_caption_on_selection_counts_one_fold_and_all_folds_apart(sites):
    final = set(sites.findings.evidence.final.last.predictor.genes)
    chosen = [set(outcome.panel) for outcome in sites.findings.evidence.outer.results]
    caption = sites.charts["selection-frequency"].caption
    assert "Each of the 4 outer folds selected its own 8 genes" in caption
    assert f"All folds agreed on {len(final.intersection(*chosen))} of" in caption
    assert f"Between them, they also chose {len(set.union(*chosen) - final)} gene" in caption


def test_cohorts_part_before_aligning_and_mingle_after(sites):
    def explained_by_site(panel):
        groups = [np.column_stack([one.x, one.y]) for one in panel.series]
        return 1 - sum(len(one) * one.var(axis=0).sum() for one in groups) / (120 * np.vstack(groups).var(axis=0).sum())

    before, after, _ = map(explained_by_site, sites.charts["cohorts"].panels)
    assert (before > 0.6, after < 0.1) == (True, True)


def test_effects_are_those_of_panel_csv(sites):
    points = sites.charts["gene-effects"].panels[0].series[2:]
    np.testing.assert_allclose([one.x for one in points], sites.results.panel.filter(like="effect_").T)


def test_scaling_is_torgersons():
    rows = np.random.default_rng(0).normal(size=(25, 8))
    centring = np.eye(25) - 1 / 25
    values, vectors = np.linalg.eigh(-0.5 * centring @ squareform(pdist(rows)) ** 2 @ centring)
    points, shares = classical_scaling(rows, np.ones(25, bool))
    np.testing.assert_allclose(pdist(points), pdist(vectors[:, -3:] * np.sqrt(values[-3:])))
    np.testing.assert_allclose(shares, values[:-4:-1] / values.sum())


def test_the_roc_curve_is_scikit_learns_with_ties():
    random = np.random.default_rng(0)
    scores, positive = random.random(50).round(1), random.random(50) < 0.4
    expected = metrics.roc_curve(positive, scores, drop_intermediate=False)[:2]
    np.testing.assert_allclose(roc_curve(scores, positive), expected)


def test_numbers_at_risk_count_the_samples_still_followed(prognosis):
    samples = prognosis.results.predictions
    for part, panel in zip(["train", "holdout"], prognosis.charts["survival"].panels, strict=True):
        for name, times in panel.at_risk.items():
            assert times.tolist() == sorted(samples["time"][(samples["group"] == name) & (samples["set"] == part)])
    texts = texts_in(prognosis, "survival")
    assert texts[texts.index("low") + 1] == str(((samples["group"] == "low") & (samples["set"] == "train")).sum())
    assert "Follow-up (years)" in texts


def test_thinning_keeps_a_rare_class():
    labels = np.array([0] * 500 + [1] + [2] * 499)
    kept = thinned(labels, 100)
    assert len(set(kept)) == len(kept)
    assert np.bincount(labels[kept]).tolist() == [50, 1, 49]
