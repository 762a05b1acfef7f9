"""`panel … with … without …`, and the genes that could take a panel gene's place."""

import numpy as np
import pytest

import annlang
from synthetic import followed, simulated

TRAIN = "backend discriminant; roundrobin 3; validate 4"


def run(study, matrix, sheet):
    return annlang.run(study, matrix, labels=sheet, column=None if "target" in study else "class", jobs=1)


def substitutes(results):
    return {gene: set(filter(None, own.split("; "))) for gene, own in results.panel[["gene", "substitutes"]].to_numpy()}


def with_twins(matrix, genes, noise=0.3):
    random = np.random.default_rng(1)
    return matrix.assign(**{f"{gene}twin": matrix[gene] + random.normal(0, noise, len(matrix)) for gene in genes})


@pytest.mark.parametrize("alone", ["", "alone"])
def test_required_genes_are_in_every_fold_and_excluded_ones_in_none(alone, tmp_path):
    matrix, sheet = simulated(60, genes=2000)
    matrix["g50"] *= 0.01
    (tmp_path / "no.txt").write_text("g1\ng2\nnot measured\n")
    steps = f'filter variance keep 1800; panel 4 {alone} with G50, g51 without g0, "{(tmp_path / "no.txt").as_posix()}"'
    results = run(f"{steps}; {TRAIN}", matrix, sheet)
    panel = results.panel.set_index("gene")
    assert len(panel) == 4
    assert panel["frequency"][["g50", "g51"]].tolist() == [1, 1]
    assert not {"g0", "g1", "g2"} & {*panel.index, *set().union(*substitutes(results).values())}
    assert "it is a leak" in results.methods
    assert "no.txt" in [one["name"] for one in results.summary["provenance"]["inputs"]]


def test_the_search_builds_on_a_required_gene():
    matrix, sheet = simulated(200, effect=0)
    matrix["g0"] += 2.0 * (sheet["class"] == "B")
    matrix["g1"] += 1.6 * (sheet["class"] == "B")
    assert set(run(f"panel 2 with g0twin; {TRAIN}", with_twins(matrix, ["g0"]), sheet).panel["gene"]) == {
        "g0twin",
        "g1",
    }


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("2 with g1, g2, g3", "names 3 genes, and the panel holds 2"),
        ("2 with g1 without g1", "Both `with` and `without` name g1"),
        ("2 without g100", "neither a gene of the data nor a file"),
    ],
)
def test_impossible_wishes_are_refused(options, cause):
    with pytest.raises(annlang.Mistake, match=cause):
        run(f"panel {options}; {TRAIN}", *simulated())


@pytest.mark.parametrize("classes", [2, 3])
def test_a_twin_is_a_substitute_and_a_gene_without_one_has_none(classes):
    matrix, sheet = simulated(150, genes=3000, classes=classes, effect=0)
    for gene, label in (("g0", "A"), ("g1", "B"), ("g2", sheet["class"].max())):
        matrix[gene] += 1.5 * (sheet["class"] == label)
    results = run(f"panel 5; {TRAIN}", with_twins(matrix, ["g0", "g1"]), sheet)
    found = substitutes(results)
    for pair in ({"g0", "g0twin"}, {"g1", "g1twin"}):
        assert all(found[gene] == pair - found.keys() for gene in pair & found.keys())
    assert not any(own for gene, own in found.items() if gene.removesuffix("twin") not in ("g0", "g1"))


@pytest.mark.parametrize("target", ["target survival time event", "target number level"])
def test_the_cost_of_a_substitute_is_measured_on_unseen_samples(target):
    matrix, sheet = followed(300, effect=1.5)
    study = f"{target}; covariates age; panel 1; roundrobin 3; validate 4"
    close, far = (run(study, with_twins(matrix, ["g10"], noise), sheet) for noise in (0.02, 0.7))
    assert substitutes(far) == {"g10": {"g10twin"}}
    assert abs(close.summary["panel"]["substitution"]["difference"]) < 0.01
    assert far.summary["panel"]["substitution"]["interval"][1] < 0
    swapped = run(study.replace("panel 1", "panel 1 with g10twin"), with_twins(matrix, ["g10"], 0.7), sheet)
    figure = "r2" if "number" in target else "concordance"
    lost = swapped.summary["stages"][0][figure] - far.summary["stages"][0][figure]
    assert far.summary["panel"]["substitution"]["difference"] == pytest.approx(lost)


def test_any_steady_gene_can_replace_a_reference_gene_but_not_a_marker():
    matrix, sheet = simulated(200, genes=300, effect=0)
    matrix[["g0", "g1"]] = matrix[["g0", "g1"]].add(3.0 * (sheet["class"] == "B"), axis=0)
    loaded = matrix + np.random.default_rng(2).normal(10, 2, (200, 1))
    found = substitutes(run(f"panel 2 alone with g0; {TRAIN}", loaded, sheet))
    assert found.pop("g0") == {"g1"}
    (references,) = found.values()
    assert len(references - {"g1"}) == 3


def test_a_classifier_knows_no_gene_by_name():
    matrix, sheet = simulated()
    with pytest.raises(annlang.Mistake, match="no gene by name"):
        annlang.RecipeClassifier("panel 2 with g1; roundrobin 3").fit(matrix, sheet["class"])


def test_noise_has_no_substitutes():
    assert not any(substitutes(run(f"panel 10; {TRAIN}", *simulated(60, genes=5000, effect=0))).values())
