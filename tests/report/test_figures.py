import base64
import io
import re
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform
from sklearn import metrics
from sklearn.calibration import calibration_curve

import annlang
from annlang.output.report.charts.accuracy import calibration_bins, roc_curve
from annlang.output.report.charts.distances import deciding_limits
from annlang.output.report.charts.scaling import classical_scaling
from annlang.output.report.charts.survival import at_risk
from annlang.output.report.drawing.chart import Chart
from annlang.output.report.drawing.style import settings
from annlang.output.report.drawing.trees import branches, cut, leaf_order, pearson_tree
from annlang.output.report.panel_view import PanelView, thinned
from annlang.output.report.quiet import quietly
from annlang.stats.metrics import prevalence_weights
from annlang.stats.scoring import Scoring
from report_reading import texts_in
from synthetic import simulated

CLASSES = {"errors", "distances", "workflow"}
OF_A_PANEL = {"heat-map", "dendrogram", "mds"}
VALIDATED = CLASSES | {"confusion", "roc"}
OF_NETWORKS = {"learning-curves", "gene-ladder", "influence", "selection-frequency"}
OTHER_TARGETS = {"workflow", "heat-map", "mds", "gene-effects", "gene-values", "selection-frequency", "permutation"}


@pytest.fixture(scope="module")
def khan(draw):
    """The paper's study, with smaller committees and outer loop."""
    study = """data khan; holdout by split test; validate 2; backend committee; roundrobin 3 x70
        sensitivity keep 6, 24, 96; retrain; reject 95%"""
    return draw(annlang.run(study))


@pytest.fixture(scope="module")
def large(draw):
    """More samples and genes than are drawn, with no selection, no outer loop and a backend without curves."""
    matrix, sheet = simulated(samples=1100, genes=1200, classes=3)
    return draw(annlang.run("validate off; backend centroid; roundrobin 2", matrix, labels=sheet))


def cut_off_or_overlapping(chart):
    renderer, texts = FigureCanvasAgg(chart.figure).get_renderer(), texts_in(chart)
    boxes = np.array([text.get_window_extent(renderer).padded(-1.5).extents for text in texts])
    outside = (boxes[:, :2] < 0).any(axis=1) | (boxes[:, 2:] > chart.figure.bbox.max).any(axis=1)
    starts_before_end = (boxes[:, None, :2] < boxes[None, :, 2:]).all(axis=2)
    crossing = np.triu(starts_before_end & starts_before_end.T, 1).any(axis=1)
    return [text.get_text() for text, faulty in zip(texts, outside | crossing, strict=True) if faulty]


def assert_has_clear_charts(drawn, expected):
    written = {path.name for path in drawn.folder.glob("figures/*")}
    assert written == {f"{name}.{suffix}" for name in expected for suffix in ("svg", "png")}
    for name, chart in drawn.charts.items():
        with quietly(), matplotlib.rc_context(settings()):
            assert cut_off_or_overlapping(chart) == [], name
        ElementTree.parse(drawn.folder / "figures" / f"{name}.svg")
        with Image.open(drawn.folder / "figures" / f"{name}.png") as picture:
            assert picture.width == round(chart.width * 300)


@pytest.mark.parametrize(
    ("study", "expected"),
    [
        ("khan", OF_A_PANEL | VALIDATED | OF_NETWORKS),
        ("hostile", OF_A_PANEL | VALIDATED | OF_NETWORKS | {"tuning"}),
        ("one_gene", VALIDATED | {"learning-curves", "gene-values", "selection-frequency", "permutation", "survival"}),
        ("large", CLASSES | OF_A_PANEL),
        (
            "assay",
            OF_A_PANEL
            | VALIDATED
            | {"gene-values", "selection-frequency", "calibration", "curve-genes", "curve-samples"},
        ),
        ("horizon", OF_A_PANEL | VALIDATED | {"survival"}),
        ("sites", OF_A_PANEL | VALIDATED | {"selection-frequency", "cohorts", "gene-effects"}),
        ("prognosis", OTHER_TARGETS | {"concordance", "survival", "auc-over-time", "gene-ladder"}),
        ("number", OTHER_TARGETS | {"r2", "predicted-against-true"}),
    ],
)
def test_a_study_gets_the_figures_that_it_gives_meaning_and_their_text_is_clear(study, expected, request):
    assert_has_clear_charts(request.getfixturevalue(study), expected)


@pytest.mark.parametrize(
    ("study", "files", "expected"),
    [
        ("assay", ["<b>$x$", "a long name " * 9, "c"], {"errors", "confusion", "roc", "calibration"}),
        ("horizon", ["a"], {"errors", "confusion", "roc", "survival"}),
        ("prognosis", ["a", "b", "c"], {"concordance", "survival", "auc-over-time"}),
        ("number", ["a"], {"r2", "predicted-against-true"}),
    ],
)
def test_an_external_validation_gets_its_targets_figures(study, files, expected, validate, request):
    drawn = validate(request.getfixturevalue(study), *files)
    assert_has_clear_charts(drawn, expected | {"gene-effects"})
    assert "<b>$x" not in drawn.page


def test_khans_dendrogram_groups_the_tumours_by_class(khan):
    view = PanelView(khan.findings)
    clusters = hierarchy.fcluster(view.sample_tree, 4, "maxclust")
    assert len(clusters) == len(view.rows)
    assert metrics.adjusted_rand_score(view.labels[view.clustered], clusters) > 0.9


def test_the_heat_map_shows_each_named_genes_own_values(khan):
    view, dataset = PanelView(khan.findings), khan.findings.roster.dataset
    columns = [dataset.genes.index(gene) for gene in view.genes["gene"]]
    np.testing.assert_allclose(view.values, dataset.matrix[view.rows][:, columns])


def test_pictures_of_selected_genes_say_so(khan, large):
    for name in OF_A_PANEL:
        assert "selected on the same training samples" in khan.charts[name].caption
        assert "the 100 best-ranked of the panel's 1,200 genes" in large.charts[name].caption
        assert "selected on the same training samples" in large.charts[name].caption
    assert "of the 1,100 training samples" in large.charts["heat-map"].caption
    assert "first 1,000 of 1,200 genes" in large.page


def test_names_stay_text(hostile):
    svg = ElementTree.parse(hostile.folder / "figures" / "mds.svg")
    shown = {text.text for text in svg.iter("{http://www.w3.org/2000/svg}text")}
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


def test_cells_lie_the_same_way_up_in_the_png_and_the_svg():
    chart, colours = (
        Chart("", 1.0),
        np.random.default_rng(0).integers(0, 255, (2, 3, 4), np.uint8) | np.uint8([0, 0, 0, 255]),
    )
    chart.cells(0.2, 0.1, 0.6, 0.4, colours)
    np.testing.assert_array_equal(chart.pixels()[np.ix_([60, 120], [90, 150, 210])], colours)
    image = ElementTree.fromstring(chart.svg()).find(".//{*}image")
    picture = np.array(
        Image.open(io.BytesIO(base64.b64decode(image.get("{http://www.w3.org/1999/xlink}href").split(",")[1])))
    )
    np.testing.assert_array_equal(picture[np.ix_([0, -1], [0, 200, -1])], colours)
    across, _, _, down, left, top = map(float, re.findall(r"-?[\d.]+", image.get("transform")))
    box = np.array([left, top, across * picture.shape[1], down * picture.shape[0]])
    np.testing.assert_allclose(box / 72, [0.2, 0.1, 0.6, 0.4], atol=1e-3)


def test_each_tick_stands_at_its_value():
    chart = Chart("")
    axes = chart.axes(1, 0.1, 5, 2, "x", "y")
    axes.set(xlim=(-1, 4), ylim=(2000, 0))
    ticks = {text.get_text(): text.get_transform().transform(text.get_position()) / 300 for text in texts_in(chart)}
    np.testing.assert_allclose([ticks[text][0] for text in ("\N{MINUS SIGN}1", "2", "4")], [1, 4, 6])
    assert ticks["500"][1] - ticks["1,500"][1] == pytest.approx(1)


def test_calibration_bins_are_scikit_learns_and_follow_a_stated_prevalence():
    random = np.random.default_rng(0)
    said = random.random(150)
    hits, scoring = random.random(150) < said, Scoring(np.arange(150), None)
    means, found, lows, highs = calibration_bins(said, hits, np.ones(150), scoring)
    np.testing.assert_allclose([found, means], calibration_curve(hits, said, n_bins=10, strategy="quantile"))
    assert ((lows <= found) & (found <= highs)).all()
    weights, bins = prevalence_weights(1 * hits, 0.1), np.argsort(said).reshape(10, 15)
    expected = np.average(hits[bins], axis=1, weights=weights[bins])
    np.testing.assert_allclose(calibration_bins(said, hits, weights, scoring)[1], expected)


def test_the_roc_curve_marks_each_assessments_own_cut_off(assay):
    summary = assay.findings.summary
    for axes, cutting in zip(
        assay.charts["roc"].figure.axes, (summary.threshold, summary.holdout.threshold), strict=True
    ):
        np.testing.assert_allclose(axes.lines[-1].get_xydata(), [[1 - cutting.specificity, cutting.sensitivity]])


def test_the_distance_figure_draws_the_limits_that_decided_and_marks_who_was_withheld(horizon):
    samples, limits = horizon.results.predictions, deciding_limits(horizon.findings)
    withheld = samples["reason"] == "the vote is too far from its class"
    assert withheld.sum() > 5
    assert (samples["distance"] > limits).tolist() == withheld.tolist()
    lines = horizon.charts["distances"].figure.axes[0].lines
    assert set(np.unique(limits)) <= set(lines[0].get_xdata())
    (crosses,) = (line for line in lines if line.get_marker() == "x")
    assert sorted(crosses.get_xdata()) == sorted(samples["distance"][~samples["diagnosed"]])


def test_repeats_have_no_one_limit(hostile):
    assert (
        np.isnan(deciding_limits(hostile.findings)).tolist() == (hostile.results.predictions["set"] == "train").tolist()
    )


def test_the_workflow_credits_the_outer_loop_with_its_censored_samples(horizon):
    samples, texts = horizon.results.predictions, [text.get_text() for text in texts_in(horizon.charts["workflow"])]
    censored = samples["fold"].notna() & (samples["set"] != "train")
    assert f"also scored {censored.sum()} censored" in texts
    assert not any("unlabelled" in text for text in texts)


def test_the_workflow_shows_aligning_covariates_and_the_inner_loop(sites, prognosis, assay):
    for drawn, expected in (
        (sites, {"align by site"}),
        (prognosis, {"covariates age", "Inner loop"}),
        (assay, {"calibrate"}),
    ):
        assert expected <= {text.get_text() for text in texts_in(drawn.charts["workflow"])}


def test_the_caption_on_selection_counts_one_fold_and_all_folds_apart(sites):
    final = set(sites.findings.evidence.final.last.predictor.genes)
    chosen = [set(outcome.panel) for outcome in sites.findings.evidence.outer.outcomes]
    caption = sites.charts["selection-frequency"].caption
    assert "Each of the 4 outer folds selected its own 8 genes" in caption
    assert f"All folds agreed on {len(final.intersection(*chosen))} of" in caption
    assert f"Between them, they also chose {len(set.union(*chosen) - final)} gene" in caption


def test_cohorts_part_before_aligning_and_mingle_after(sites):
    def explained_by_site(axes):
        groups = [line.get_xydata() for line in axes.lines]
        return 1 - sum(len(one) * one.var(axis=0).sum() for one in groups) / (120 * np.vstack(groups).var(axis=0).sum())

    before, after, _ = map(explained_by_site, sites.charts["cohorts"].figure.axes)
    assert (before > 0.6, after < 0.1) == (True, True)


def test_effects_are_those_of_panel_csv(sites):
    points = sites.charts["gene-effects"].figure.axes[0].lines[2:]
    np.testing.assert_allclose([line.get_xdata() for line in points], sites.results.panel.filter(like="effect_").T)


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
    summary, samples = prognosis.findings.summary, prognosis.results.predictions
    for part, outlook in (("train", summary.survival), ("holdout", summary.holdout.survival)):
        for name, group in outlook.groups.items():
            times = samples["time"][(samples["group"] == name) & (samples["set"] == part)]
            moments = [*range(17), *times]
            assert [at_risk(group, time) for time in moments] == [np.sum(times >= time) for time in moments]


def test_thinning_keeps_a_rare_class():
    labels = np.array([0] * 500 + [1] + [2] * 499)
    kept = thinned(labels, 100)
    assert len(set(kept)) == len(kept)
    assert np.bincount(labels[kept]).tolist() == [50, 1, 49]
