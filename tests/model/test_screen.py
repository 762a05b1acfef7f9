"""New samples that are unlike the training data get no answer, and the others do."""

import numpy as np
import pandas as pd
import pytest

import annlang
from annlang.model.factor_model import MISFIT, FactorModel
from annlang.model.trained import FLAT, MISSING, OTHER_SCALE, SPARSE, UNLIKE
from annlang.plugin import Mistake
from real_data import real
from synthetic import votes

QUICK = "validate off; roundrobin 3"


def tissue(samples=100, genes=400, levels=1.5, seed=0):
    """Log values whose genes have levels of their own (or none, as ratios do) and move in groups."""
    random, labels = np.random.default_rng(seed), np.arange(samples) % 2
    values = random.normal(size=(samples, 6)) @ random.normal(0, 0.3, (6, genes))
    values += random.normal(0, 0.35, (samples, genes)) + random.normal(0, levels, genes)
    values[:, ::10] += np.outer(labels - 0.5, random.choice([-1.5, 1.5], len(values[0, ::10])))
    ids = pd.Index([f"s{row:03}" for row in range(samples)], name="sample")
    risk = labels + random.normal(0, 0.3, samples)
    sheet = {"class": np.array(["A", "B"])[labels], "dose": risk, "age": random.normal(60, 9, samples)}
    sheet |= {"time": random.exponential(np.exp(-2 * risk)), "event": random.random(samples) < 0.8}
    return pd.DataFrame(values, ids, [f"g{gene}" for gene in range(genes)]), pd.DataFrame(sheet, ids)


def trained(recipe, values, sheet):
    backend = "" if "backend" in recipe else "backend discriminant;"
    column = None if "target" in recipe else "class"
    return annlang.run(f"{recipe}; {backend} {QUICK}", values[:70], labels=sheet[:70], column=column).model


def renamed(values, order):
    return values.set_axis(values.columns[order], axis=1)


def shuffled(values):
    return renamed(values, np.random.default_rng(0).permutation(values.shape[1]))


def counts_of(logs):
    return pd.DataFrame(np.random.default_rng(0).poisson(500 * 2**logs), logs.index, logs.columns)


def notes(table):
    return " ".join(table.attrs["notes"])


FAULTS = {
    "off by one row": lambda values: renamed(values, np.roll(np.arange(values.shape[1]), 1)),
    "permuted": shuffled,
    "noise": lambda values: values * 0 + np.random.default_rng(0).normal(0, values.stack().std(), values.shape),
    "beta values": lambda values: 2**values / (1 + 2**values),
    "unlogged": lambda values: 2**values,
}


@pytest.fixture(scope="module", params=[(levels, alone) for levels in (0, 1.5) for alone in ("", " alone")], ids=str)
def study(request):
    values, sheet = tissue(levels=request.param[0])
    return trained(f"panel 10{request.param[1]}", values, sheet), values[70:]


def test_right_samples_pass_without_remark(study):
    model, new = study
    for file in (new, new[:1], new[::2]):  # the last holds one class
        table = model.predict(file)
        assert table["diagnosed"].all()
        assert "could not check" not in notes(table)


@pytest.mark.parametrize("fault", FAULTS)
def test_wrong_samples_are_withheld_in_a_file_alone_or_among_right_ones(study, fault):
    model, new = study
    wrong = FAULTS[fault](new)
    assert model.prediction(wrong).refused
    assert model.prediction(wrong[:1]).refused
    reasons = model.predict(pd.concat([wrong[:5], new[5:]]))["reason"]
    assert reasons.isin([OTHER_SCALE, UNLIKE]).tolist() == [True] * 5 + [False] * 25


def test_a_refusal_names_its_likely_cause_and_points_to_align():
    values, sheet = tissue()
    model = trained("panel 10", values, sheet)
    for file, reason, says in ((values[70:] + 5, OTHER_SCALE, "scale"), (shuffled(values[70:]), UNLIKE, "slipped")):
        table = model.predict(file)
        assert set(table["reason"]) == {reason}
        assert says in notes(table)
        assert "annlang new --transfer" in notes(table)


def test_ids_one_row_out_are_noticed_where_neighbours_are_alike():
    values, sheet = tissue(levels=2)
    values = values[values.mean().sort_values().index]
    slipped = FAULTS["off by one row"](values[70:])
    assert trained("panel 10", values, sheet).prediction(slipped[:1]).refused


def test_a_tiny_panel_says_that_it_could_not_check_and_needs_no_sentinel():
    values, sheet = tissue(levels=0)
    model = trained("panel 3", values, sheet)
    whole, panel = model.predict(values[70:71]), model.predict(values[70:71][list(model.genes)])
    assert len(model.genes) == 3
    assert whole.equals(panel)
    assert ("could not check" in notes(whole), "could not check" in notes(panel)) == (False, True)


def test_a_sentinel_that_has_no_logarithm_stops_nothing():
    logs, sheet = tissue()
    model, new = trained("log2; panel 5", 2 ** (logs + 8), sheet), 2 ** (logs[70:] + 8)
    new[next(gene for gene in model.trained.screen.check.witnesses if gene not in model.genes)] = 0
    assert model.predict(new)["diagnosed"].all()


def test_a_run_withholds_the_holdout_samples_that_predict_does():
    values, sheet = tissue()
    values.iloc[90:93] = values.iloc[90:93, ::-1].to_numpy()
    sheet["split"] = np.where(np.arange(100) < 70, "train", "test")
    results = annlang.run(f"holdout by split test; panel 10; {QUICK}", values, labels=sheet, column="class")
    reasons = results.predictions.query("set == 'holdout'")["reason"].tolist()
    assert np.flatnonzero(reasons).tolist() == [20, 21, 22]
    assert results.model.predict(values[70:])["reason"].tolist() == reasons


@pytest.mark.parametrize(
    "recipe",
    ["target survival time event; covariates age; panel 5; backend cox", "target number dose; panel 5; backend ridge"],
)
def test_other_targets_are_protected_too(recipe):
    values, sheet = tissue()
    model = trained(recipe, values, sheet)
    assert model.predict(values[70:], labels=sheet[70:])["diagnosed"].all()
    assert model.prediction(shuffled(values[70:]), labels=sheet[70:]).refused


@pytest.mark.parametrize("recipe", ["log2 plus 1; panel 10 alone", "normalize tmm; log2 plus 1; panel 10"])
def test_another_depth_is_welcome_where_the_model_ignores_it_but_logs_are_not(recipe):
    logs, sheet = tissue()
    counts = counts_of(logs)
    model, new = trained(recipe, counts, sheet), counts[70:]
    thinned = new * 0 + np.random.default_rng(0).binomial(new, 0.25)
    for file in (thinned, thinned[list(model.genes)], new * 20):
        assert model.predict(file)["diagnosed"].all()
    assert model.prediction(np.log2(new[:1] + 1)).refused


@pytest.mark.parametrize("usual", [0, 30], ids=["log ratios", "cycles"])
def test_a_panel_that_stands_alone_takes_any_constant(usual):
    logs, sheet = tissue()
    model = trained("panel 10 alone", logs + usual, sheet)
    new = (logs[70:] + usual).add(np.linspace(-9, 9, 30), axis=0)
    assert model.predict(new)["diagnosed"].all()
    assert model.predict(new[list(model.genes)])["diagnosed"].all()


def test_under_align_any_scale_is_welcome_but_scrambled_ids_are_not():
    values, sheet = tissue()
    model = trained("align; panel 10", values, sheet)
    elsewhere = 2 ** (0.7 * values[70:] + np.random.default_rng(1).normal(8, 2, 400))
    assert model.predict(elsewhere)["diagnosed"].all()
    assert "could not check" not in notes(model.predict(elsewhere))
    assert set(model.predict(shuffled(elsewhere))["reason"]) == {UNLIKE}
    assert "could not check" in notes(model.predict(elsewhere[:1]))
    assert model.predict(elsewhere[:1], reference=elsewhere[1:])["diagnosed"].all()
    with pytest.raises(Mistake):
        model.predict(shuffled(elsewhere[:1]), reference=shuffled(elsewhere[1:]))


def test_failed_samples_keep_their_own_reasons_and_do_not_condemn_the_file():
    logs, sheet = tissue()
    counts = counts_of(logs)
    model, new = trained("normalize cpm; log2 plus 1; panel 10", counts, sheet), counts[70:74].astype(float)
    new.iloc[0] = 0
    new.iloc[1, new.columns.isin(model.panel)] = np.nan
    new.iloc[2, ~new.columns.isin(model.panel)] = np.nan
    assert model.predict(new)["reason"].tolist() == [FLAT, MISSING, SPARSE, ""]


def test_a_genes_miss_is_that_of_the_conditional_normal():
    values = tissue(genes=12)[0].to_numpy()
    factors, sample = FactorModel.fit(values[:70], np.arange(70)), values[70].copy()
    sample[3] = np.nan
    loadings, deviations, known = factors.loadings.astype(float), factors.deviations, ~np.isnan(sample)
    correlations = loadings @ loadings.T
    np.fill_diagonal(correlations, 1)
    covariance = correlations * np.outer(deviations, deviations) + (30 * deviations.mean()) ** 2
    precision = np.linalg.inv(covariance[np.ix_(known, known)])
    misses = precision @ (sample - factors.means)[known] / np.sqrt(np.diag(precision))
    assert factors.measures(sample[None])[0, MISFIT] == pytest.approx(np.log(np.abs(misses).mean() + 1 / 11), abs=1e-4)


def test_golubs_test_file_passes_but_not_with_its_ids_off_by_one_row():
    values = pd.read_csv(real("sets/golub/expression.tsv.gz"), sep="\t", index_col=0).T
    sheet = pd.read_csv(real("sets/golub/samples.tsv"), sep="\t", index_col=0).set_axis(values.index)
    train = sheet["split"] == "train"
    study = f"log2 floor 200; panel 20; backend discriminant; {QUICK}"
    model = annlang.run(study, values[train], labels=sheet[train], column="class").model
    assert model.predict(values[~train])["diagnosed"].all()
    assert set(model.predict(FAULTS["off by one row"](values[~train]))["reason"]) == {UNLIKE}
    assert set(model.predict(np.log2(values[~train].clip(1)))["reason"]) == {OTHER_SCALE}


@pytest.mark.parametrize(
    "steps", ["normalize tmm; log2 plus 1", "normalize cpm; log2 plus 1", "log2 plus 1; normalize zscore"]
)
def test_a_filled_gene_follows_the_samples_depth_and_too_many_are_refused(steps):
    logs, sheet = tissue(levels=1)
    counts = counts_of(logs)
    model, shallow = trained(f"{steps}; panel 10", counts, sheet), counts[70:] // 8
    others = shallow.columns.difference(model.panel)
    some = shallow.drop(columns=others[::6])
    with pytest.raises(Mistake) as refusal:
        model.predict(some)
    assert "--fill-absent-genes" in refusal.value.hint
    filled = model.prediction(some, fill_absent_genes=True).scored.panel.values
    assert filled == pytest.approx(model.prediction(shallow).scored.panel.values, abs=0.2)  # the depth differs by 3
    for fill in (False, True):
        with pytest.raises(Mistake, match="10 of the 400 genes") as refusal:
            model.predict(shallow[list(model.panel)], fill_absent_genes=fill)
        assert "--fill-absent-genes" not in refusal.value.hint


def test_a_gene_with_most_of_the_reads_is_not_filled_in():
    logs, sheet = tissue()
    counts = counts_of(logs.assign(g1=logs["g1"] + 12))
    model = trained("normalize cpm; log2 plus 1; panel 10", counts, sheet)
    with pytest.raises(Mistake, match="It lacks g1"):
        model.predict(counts[70:].drop(columns="g1"), fill_absent_genes=True)


def test_filling_is_not_suggested_where_no_sample_would_get_an_answer():
    values, sheet = tissue()
    model = trained("panel 10", values, sheet)
    with pytest.raises(Mistake) as refusal:
        model.predict(values[list(model.panel[:4])])
    assert refusal.value.hint == "Measure them."


def test_a_gap_in_a_panel_that_stands_alone_does_not_shift_the_other_genes():
    logs, sheet = tissue()
    model = trained("panel 10 alone", logs, sheet)
    new, gene = logs[70:][list(model.genes)], model.genes[0]
    expected = votes(model.predict(new.assign(**{gene: np.nan}))).to_numpy()
    for file in ((new + 6).assign(**{gene: np.nan}), (new - 6).drop(columns=gene)):
        table = model.predict(file, fill_absent_genes=True)
        assert table["diagnosed"].all()
        assert votes(table).to_numpy() == pytest.approx(expected, abs=1e-4)
    with pytest.raises(Mistake, match="7 of the 10 genes"):
        model.predict(new.iloc[:, 3:], fill_absent_genes=True)
