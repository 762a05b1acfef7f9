"""`align` as the engine uses it, on simulated cohorts."""

import numpy as np
import pytest

from annlang.model.packing import pack, unpack
from annlang.plugin import Classes, Cohorts, Mistake, Numbers, Survival
from annlang.plugin.aligning import BY_COHORT, BY_ITSELF, BY_REFERENCE, UNALIGNED
from annlang_align import Align
from annlang_align.effects import believed_shares

GENES = 200
PANEL = np.arange(20)
SCALES = {
    "logs": lambda logs, random: logs,
    "intensities": lambda logs, random: 2**logs,
    "counts": lambda logs, random: random.poisson(2 ** (logs + random.normal(0, 0.7, (len(logs), 1)))).astype(float),
    "log10 ratios": lambda logs, random: (logs - logs.mean(axis=0) + random.normal(0, 0.5, GENES)) * 0.3,
    "0 to 1": lambda logs, random: (logs - logs.min()) / np.ptp(logs),
}


class World:
    """The panel's genes differ between classes, and every laboratory shifts and stretches every gene."""

    def __init__(self, classes=2, effect=0.7, seed=0):
        self.random = np.random.default_rng(seed)
        self.levels = self.random.normal(9, 1.5, GENES)
        self.effects = np.zeros((classes, GENES))
        signs = [self.random.permutation(np.resize([1, -1], classes)) for _ in PANEL]
        self.effects[:, PANEL] = effect * np.transpose(signs)

    def cohort(self, *counts, scale="logs", stray=0.7):
        labels = np.repeat(np.arange(len(counts)), counts)
        standard = self.effects[labels] + self.random.normal(size=(len(labels), GENES))
        logs = self.levels + self.random.normal(0, stray, GENES) + standard * self.random.uniform(0.7, 1.3, GENES)
        return SCALES[scale](logs, self.random), labels


class Model:
    """Nearest centroids on aligned values."""

    def __init__(self, *cohorts, panel=PANEL):
        matrix, labels = map(np.concatenate, zip(*cohorts, strict=True))
        numbers = np.repeat(2 * np.arange(len(cohorts)), [len(cohort[1]) for cohort in cohorts])
        self.footing = Align().fit(Cohorts(matrix, numbers, Classes(labels, tuple("abcdef"))))
        means = np.array([np.nanmean(self.footing.values[labels == label], axis=0) for label in np.unique(labels)])
        chosen = np.argsort(-means.var(axis=0))[:20] if panel is None else panel
        self.columns, self.alignment = self.footing.carry(chosen)
        self.centroids = means[:, self.columns]

    def align(self, matrix, cohort=None, reference=None):
        return self.alignment.apply(matrix[:, self.columns], cohort, None if reference is None else reference[:, PANEL])

    def call(self, *arguments, **options):
        values = self.align(*arguments, **options).values
        return np.nansum(np.square(values[:, None] - self.centroids), axis=2).argmin(axis=1)


@pytest.fixture
def world():
    return World()


@pytest.fixture
def model(world):
    return Model(world.cohort(40, 15), world.cohort(15, 40, scale="counts"))


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("counts", [(50, 50), (90, 10), (10, 90)])
def test_a_new_cohort_on_any_scale_and_with_any_mix(world, model, scale, counts):
    matrix, labels = world.cohort(*counts, scale=scale)
    assert set(model.align(matrix).routes) == {BY_COHORT}
    assert (model.call(matrix) == labels).mean() >= 0.95


def test_only_the_panel_is_asked_for(model):
    assert model.footing.carry(np.array([7, 3, 150]))[0].tolist() == [3, 7, 150]


@pytest.mark.parametrize("counts", [(40, 0), (0, 40)])
def test_a_cohort_of_one_class_stays_one_class(world, model, counts):
    matrix, labels = world.cohort(*counts)
    assert (model.call(matrix) == labels).mean() >= 0.95
    assert "one class" in model.align(matrix).note


def test_one_class_is_never_split_without_a_word():
    """The classes overlap, and the laboratories' levels differ by more than the classes do."""
    notes = []
    for seed in range(10):
        world = World(effect=0.4, seed=seed)
        model = Model(world.cohort(40, 40), world.cohort(40, 40))
        for counts in (30, 0), (0, 30):
            matrix, _ = world.cohort(*counts, stray=2)
            if 0.25 < model.call(matrix).mean() < 0.75:
                notes.append(model.align(matrix).note)
    assert all("one class" in note for note in notes)
    assert any("one class or several" in note for note in notes)


def test_plainly_mixed_classes_need_no_note(world, model):
    assert not model.align(world.cohort(30, 20)[0]).note


def test_one_class_that_was_centred_is_withheld(world, model):
    matrix, _ = world.cohort(60, 0)
    aligned = model.align(matrix - matrix.mean(axis=0))
    assert set(aligned.routes) == {UNALIGNED}
    assert "do not show which" in aligned.note


@pytest.mark.parametrize("counts", [(20, 20, 20), (50, 5, 5), (0, 30, 30), (0, 0, 30), (30, 3, 0, 10, 3, 10)])
def test_more_classes_from_one_training_cohort(counts):
    world = World(len(counts), effect=1.2)
    model = Model(world.cohort(*[25] * len(counts)))
    matrix, labels = world.cohort(*counts, scale="intensities")
    assert (model.call(matrix) == labels).mean() >= 0.9


@pytest.mark.parametrize("scale", ["logs", "counts", "log10 ratios"])
def test_lone_samples(world, model, scale):
    matrix, labels = world.cohort(15, 15, scale=scale)
    assert np.mean([model.call(sample[None])[0] for sample in matrix] == labels) >= 0.85
    few = model.align(matrix[:3])
    assert set(few.routes) == {BY_ITSELF}
    assert "reference" in few.note
    assert np.array_equal(few.values[1], model.align(matrix[1:2]).values[0])


def test_a_reference_aligns_a_lone_sample_as_its_cohort_would(world, model):
    matrix, _ = world.cohort(20, 10, stray=3)
    alone = model.align(matrix[4:5], reference=matrix)
    assert alone.routes.tolist() == [BY_REFERENCE]
    assert np.allclose(alone.values[0], model.align(matrix).values[4])
    unlike = model.align(2 ** matrix[4:5], reference=matrix)
    assert unlike.routes.tolist() == [UNALIGNED]
    assert "another scale" in unlike.note


def test_the_order_of_samples_and_the_number_of_an_unseen_cohort_change_nothing(world, model):
    matrix, _ = world.cohort(200, 60, scale="counts")
    order = world.random.permutation(len(matrix))
    assert np.allclose(model.align(matrix[order], 1).values, model.align(matrix).values[order], atol=1e-4)


def test_a_known_batch_is_aligned_by_its_training_samples(world):
    cohorts = world.cohort(30, 30), world.cohort(0, 30, scale="intensities"), world.cohort(1, 0), world.cohort(1, 1)
    model = Model(*cohorts)
    assert np.isfinite(model.footing.values).all()
    assert model.align(cohorts[1][0][:1], 2).routes.tolist() == [BY_COHORT]
    assert model.align(cohorts[2][0], 4).routes.tolist() == [BY_ITSELF]
    assert (model.call(cohorts[1][0], 2) == 1).mean() >= 0.95


def test_gaps_and_constant_genes(world):
    (one, labels), other, (new, truth) = world.cohort(30, 30), world.cohort(30, 30), world.cohort(30, 30)
    for matrix, gene in (one, 0), (new, 2):
        matrix[world.random.random(matrix.shape) < 0.1] = np.nan
        matrix[:, gene], matrix[:, gene + 1] = np.nan, 5
    new[0] = np.nan
    model = Model((one, labels), other)
    aligned = model.align(new)
    assert np.array_equal(np.isnan(aligned.values), np.isnan(new[:, PANEL]))
    assert aligned.routes.tolist() == [UNALIGNED] + [BY_COHORT] * 59
    assert (model.call(new) == truth)[1:].mean() >= 0.95
    assert model.align(new[:2]).routes.tolist() == [UNALIGNED, BY_ITSELF]


def test_a_gene_that_fails_in_the_new_cohort_counts_for_less(world, model):
    matrix, _ = world.cohort(60, 60)
    matrix[:, 0] = world.random.permutation(matrix[:, 0])
    spreads = model.align(matrix).values.std(axis=0)
    assert spreads[0] < spreads[1:].min() / 2


def test_a_batchs_mix_of_classes_does_not_reach_its_test_samples():
    """With noise alone, batches of either majority must get the same calls."""
    leads = []
    for seed in range(8):
        world = World(effect=0, seed=seed)
        batches = [world.cohort(200, 0, stray=2) for _ in range(4)]
        labels = [np.arange(30) < count for count in (27, 3, 30, 0)]
        training = [(matrix[:30], some.astype(int)) for (matrix, _), some in zip(batches, labels, strict=True)]
        model = Model(*training, panel=None)
        rates = [model.call(matrix[30:], 2 * number).mean() for number, (matrix, _) in enumerate(batches)]
        leads.append((rates[0] - rates[1] + rates[2] - rates[3]) / 2)
    assert abs(np.mean(leads)) < 0.06


def test_the_label_of_a_batch_of_one_class_changes_nothing_for_its_test_samples(world):
    mixed, (matrix, labels) = world.cohort(30, 30), world.cohort(40, 0)
    models = [Model(mixed, (matrix[:30], labels[:30] + label)) for label in (0, 1)]
    one, other = (model.align(matrix[30:], 2).values for model in models)
    assert np.allclose(one, other, atol=0.1)


@pytest.mark.parametrize("most", [20, 18])
def test_batches_of_noise_stay_at_chance_beside_one_with_signal(most):
    right = []
    for seed in range(12):
        world = World(effect=0.5, seed=seed)
        mixed = world.cohort(30, 30)
        world.effects[:] = 0
        batches = [world.cohort(70, 0)[0] for _ in range(4)]
        labels = [(np.arange(20) < most) ^ (number % 2) for number in range(4)]
        model = Model(mixed, *[(matrix[:20], some) for matrix, some in zip(batches, labels, strict=True)], panel=None)
        right += [model.call(matrix[20:], 2 + 2 * number) == labels[number][0] for number, matrix in enumerate(batches)]
    assert abs(np.mean(right) - 0.5) < 0.1


def test_effects_are_shrunk_as_bayes_rule_would():
    random = np.random.default_rng(0)
    statistics = np.square(random.normal(size=20000) * np.sqrt(1 + 25 * (np.arange(20000) < 2000)))
    odds = (1 / 9) / np.sqrt(26) * np.exp(np.minimum(statistics, 100) / 2 * 25 / 26)
    assert np.abs(believed_shares(statistics, 1) - odds / (1 + odds) * 25 / 26).max() < 0.12


@pytest.mark.parametrize("target", [Numbers(np.arange(80.0)), Survival(np.arange(80.0), np.ones(80, bool))])
def test_other_targets_get_standardised_genes(target):
    world = World(effect=0)
    matrix = np.vstack([world.cohort(40)[0], world.cohort(40, scale="intensities")[0]])
    footing = Align().fit(Cohorts(matrix, np.arange(80) // 40, target))
    assert np.allclose(footing.values[40:].mean(axis=0), 0, atol=1e-4)
    columns, alignment = footing.carry(np.arange(GENES))
    new = world.cohort(50)[0]
    values = alignment.apply(3 * new[:, columns] - 40, None, None).values
    assert np.allclose(values / values.std(axis=0), (new - new.mean(axis=0)) / new.std(axis=0), atol=0.3)
    assert np.isfinite(alignment.apply(new[:1], None, None).values).all()


def test_genes_that_rise_together_with_a_number_are_not_taken_for_an_offset():
    world, number = World(), np.linspace(-2, 2, 200)
    world.effects = np.outer(number, np.isin(np.arange(GENES), PANEL))  # each sample is a class of its own
    old, new = (world.cohort(*[1] * len(number))[0] for _ in range(2))
    footing = Align().fit(Cohorts(old, np.zeros(len(number), int), Numbers(number)))
    aligned = footing.carry(PANEL)[1].apply(new[:, PANEL], None, None).values
    slopes = [np.polyfit(number, values.mean(axis=1), 1)[0] for values in (aligned, footing.values[:, PANEL])]
    assert slopes[0] > 0.8 * slopes[1]


def test_the_methods_claim_nothing_that_only_classes_get():
    assert "if the outcome had any" in Align().methods()
    assert not {"mixture", "weighted"} & set(Align().methods().split())


@pytest.mark.parametrize("genes", [1, 2])
def test_tiny_panels(world, genes):
    model = Model(world.cohort(30, 30), panel=PANEL[:genes])
    matrix, labels = world.cohort(50, 50)
    assert (model.call(matrix) == labels).mean() > 0.65
    assert model.align(matrix[:1]).routes.tolist() == [UNALIGNED]


def test_it_is_saved_as_arrays(world, model):
    arrays = {}
    restored = unpack(pack(model.alignment, arrays), arrays.__getitem__, Align.__module__)
    matrix, _ = world.cohort(10, 10)
    assert np.array_equal(restored.apply(matrix[:, PANEL], None, None).values, model.align(matrix).values)


def test_batches_of_one_sample_each_are_refused(world):
    with pytest.raises(Mistake, match="two training samples"):
        Model(world.cohort(1, 0), world.cohort(0, 1))
