from xml.etree import ElementTree

import numpy as np
import pytest
from annlang.output.report.accuracy import roc_curve
from annlang.output.report.clustering import branches
from annlang.output.report.gallery import drawing_settings
from annlang.output.report.scaling import classical_scaling
from annlang.output.report.subject import Subject, pearson_tree, thinned
from annlang.output.report.survival import at_risk
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform
from sklearn import metrics

import annlang
from annlang.output.report import REPORT_FILES
from synthetic import simulated

ALWAYS = {"errors", "distances", "workflow"}
OF_A_PANEL = {"heat-map", "dendrogram", "mds"}
VALIDATED = {"confusion", "roc"}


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


def texts_of(sheet):
    texts = list(sheet.figure.texts)
    for axis in (axis for axes in sheet.figure.axes for axis in (axes.xaxis, axes.yaxis) if axis.get_visible()):
        low, high = sorted(axis.get_view_interval())
        ticks = zip(axis.get_ticklocs(), axis.get_ticklabels(), strict=True)
        texts += [axis.label, *(label for place, label in ticks if low <= place <= high)]
    return [text for text in texts if text.get_text()]


def cut_off_or_overlapping(sheet):
    renderer, texts = FigureCanvasAgg(sheet.figure).get_renderer(), texts_of(sheet)
    boxes = np.array([text.get_window_extent(renderer).padded(-1.5).extents for text in texts])
    outside = (boxes[:, :2] < 0).any(axis=1) | (boxes[:, 2:] > sheet.figure.bbox.max).any(axis=1)
    starts_before_end = (boxes[:, None, :2] < boxes[None, :, 2:]).all(axis=2)
    crossing = np.triu(starts_before_end & starts_before_end.T, 1).any(axis=1)
    return [text.get_text() for text, faulty in zip(texts, outside | crossing, strict=True) if faulty]


@pytest.mark.parametrize(
    ("study", "expected"),
    [
        ("khan", OF_A_PANEL | VALIDATED | {"learning-curves", "gene-ladder", "influence", "selection-frequency"}),
        (
            "hostile",
            OF_A_PANEL | VALIDATED | {"learning-curves", "gene-ladder", "influence", "selection-frequency", "tuning"},
        ),
        ("one_gene", VALIDATED | {"learning-curves", "gene-values", "selection-frequency", "permutation", "survival"}),
        ("large", OF_A_PANEL),
    ],
)
def test_a_study_gets_the_figures_that_it_gives_meaning_and_their_text_is_clear(study, expected, request):
    drawn = request.getfixturevalue(study)
    written = {path.relative_to(drawn.folder).as_posix() for path in drawn.folder.glob("figures/*")}
    assert written == {f"figures/{name}.{suffix}" for name in ALWAYS | expected for suffix in ("svg", "png")}
    assert written <= set(REPORT_FILES)
    for name, sheet in drawn.sheets.items():
        with drawing_settings():
            assert cut_off_or_overlapping(sheet) == [], name
        ElementTree.parse(drawn.folder / "figures" / f"{name}.svg")
        with Image.open(drawn.folder / "figures" / f"{name}.png") as picture:
            assert picture.width == round(sheet.width * 300)


def test_khans_dendrogram_groups_the_tumours_by_class(khan):
    subject = Subject(khan.results)
    clusters = hierarchy.fcluster(subject.sample_tree, 4, "maxclust")
    assert len(clusters) == 83
    assert metrics.adjusted_rand_score(subject.labels[subject.clustered], clusters) > 0.9


def test_the_heat_map_shows_each_named_genes_own_values(khan):
    subject, dataset = Subject(khan.results), khan.results.cohort.dataset
    columns = [dataset.genes.index(gene) for gene in subject.genes["gene"]]
    np.testing.assert_allclose(subject.values, dataset.matrix[subject.rows][:, columns])


def test_pictures_of_selected_genes_say_so(khan, large):
    for name in OF_A_PANEL:
        assert "selected on the same training samples" in khan.sheets[name].caption
        assert "the 100 best-ranked of the panel's 1,200 genes" in large.sheets[name].caption
        assert "selected on the same training samples" in large.sheets[name].caption
    assert "of the 1,100 training samples" in large.sheets["heat-map"].caption
    assert "first 1,000 of 1,200 genes" in large.page


def test_names_stay_text(hostile):
    svg = ElementTree.parse(hostile.folder / "figures" / "mds.svg")
    shown = {text.text for text in svg.iter("{http://www.w3.org/2000/svg}text")}
    assert {"<b>bold</b>", "$x$ and $\\frac{", "_leading underscore", "肿瘤 がん"} <= shown
    assert len({text for text in shown if text.startswith("a name")}) == 2


def test_the_tree_is_scipys_on_pearson_distances():
    rows = np.random.default_rng(0).normal(size=(30, 12))
    tree = pearson_tree(rows)
    np.testing.assert_allclose(tree, hierarchy.linkage(rows, "average", "correlation"), atol=1e-7)
    theirs = hierarchy.dendrogram(tree, no_plot=True)
    for ours, expected in zip(branches(tree), (np.array(theirs["icoord"]) / 300, theirs["dcoord"]), strict=True):
        np.testing.assert_allclose(np.sort(ours[np.isfinite(ours)]), np.sort(np.ravel(expected)))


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


def test_numbers_at_risk_count_the_samples_still_followed(one_gene):
    results = one_gene.results
    for name, group in results.summary["survival"]["groups"].items():
        times = results.cohort.follow_up.times[results.predictions["predicted"] == name]
        assert [at_risk(group, time) for time in range(14)] == [np.sum(times >= time) for time in range(14)]


def test_thinning_keeps_a_rare_class():
    labels = np.array([0] * 500 + [1] + [2] * 499)
    kept = thinned(labels, 100)
    assert len(set(kept)) == len(kept)
    assert np.bincount(labels[kept]).tolist() == [50, 1, 49]
