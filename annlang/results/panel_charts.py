"""Charts of the panel's values in a run's samples, and of how its genes differ between folds and cohorts."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import cycle

import numpy as np
import pandas as pd

from annlang.blocks import Block, Picture, charts
from annlang.blocks.charts import (
    FAINT,
    INK,
    MEDIUM,
    SHAPES,
    WIDE,
    Axis,
    HeatMap,
    Panel,
    Plot,
    Series,
    Style,
    dots,
    line,
)
from annlang.blocks.wording import sentences
from annlang.engine.run import cohort_scales
from annlang.language.plan import Select
from annlang.model.predictor import Unseen
from annlang.plugin import Floats, Indices, Mask, counted
from annlang.plugin.aligning import log_values
from annlang.reading.gene_ids import locate
from annlang.results import clustering, panel
from annlang.results.findings import Findings

_MOST_GENES = 100  # as many names as one page holds
_MOST_SAMPLES = 1000  # as many as a heat map has pixels for
_FEWEST_GENES = 3  # two samples' correlation over two genes is always 1 or -1
MOST_EFFECTS, _MOST_COHORTS, _MOST_STRIPS = 40, 20, 6
_GENES_PROFILED, _SAMPLES_PROFILED = 30, 80
_INFLUENCE_BUDGET = 1e9  # samples x models x genes x classes: a fraction of a second
_EITHER_SIDE = 0.15  # of the values, above and below zero
_REACH = 2.5  # standard deviations, at the ends of the heat map's colours
_BLUE_TO_RED = ("#053061", "#4393c3", "#f7f7f7", "#d6604d", "#67001f")
_PURPLES = ("#fcfbfd", "#9e9ac8", "#3f007d")


def blocks(findings: Findings) -> Iterator[Block]:
    view = PanelCharts(findings)
    yield Picture("heat-map", view.heat_map)
    yield Picture("dendrogram", view.dendrogram)
    yield Picture("mds", view.scaling)
    yield Picture("cohorts", view.cohort_map)
    yield Picture("gene-effects", view.effects, on_page=len(findings.roster.cohorts.names) > 1)
    yield Picture("gene-values", view.gene_values)
    yield Picture("influence", view.influence)
    yield Picture("selection-frequency", view.selection_frequency, on_page=False)  # the panel's table has it


class PanelCharts:
    """They show the training samples and then the holdout. What several of them share is worked out once."""

    def __init__(self, findings: Findings) -> None:
        self.findings, self.roster, self.stage = findings, findings.roster, findings.evidence.final.last.stage
        self.panel = panel.panel_table(findings)
        self.genes = self.panel.head(_MOST_GENES)
        self.selected = any(isinstance(action, Select) for action in findings.plan.recipe.actions)
        self.rows = np.concatenate([self.roster.training, np.flatnonzero(self.roster.sets == "holdout")])
        self.held_out: Mask = self.roster.sets[self.rows] == "holdout"
        self.heading, kinds, colours = findings.outcome.kinds(self.roster.target.take(self.rows))
        present, self.kinds = np.unique(kinds, return_inverse=True)
        self.colours = dict(list(colours.items())[kind] for kind in present)

    @cached_property
    def columns(self) -> Indices:
        """Where each of `genes` stands among the last stage's."""
        return pd.Index(self.findings.model.panel).get_indexer(self.genes["gene"])

    @cached_property
    def values(self) -> Floats:
        """`rows` x `genes`, prepared as for the final model."""
        parts, scores = [self.stage.setup.values[:, self.columns]], self.findings.scores
        if scores.final:
            held_out = np.searchsorted(scores.by_final_model, self.rows[self.held_out])
            parts.append(scores.final.panel.values[np.ix_(held_out, self.columns)])
        return np.concatenate(parts, dtype=np.float64)

    @cached_property
    def standardised(self) -> Floats:
        return _standardised(self.values, ~self.held_out)

    @cached_property
    def clustered(self) -> Indices:
        """The positions in `rows` that the heat map and the dendrogram show."""
        return thinned(self.kinds, _MOST_SAMPLES)

    @cached_property
    def as_prepared(self) -> bool:
        """Values that lie around zero are clustered as they are. Of others, the genes' levels would swamp the rest."""
        around_zero = min(np.mean(self.values < 0), np.mean(self.values > 0)) >= _EITHER_SIDE
        return bool(around_zero) and not self.findings.model.predictor.transform

    @cached_property
    def sample_tree(self) -> Floats:
        filled = np.where(np.isnan(self.values), np.nanmean(self.values, axis=0), self.values)
        return clustering.pearson_tree((filled if self.as_prepared else self.standardised)[self.clustered])

    def heat_map(self) -> HeatMap | None:
        if (count := len(self.genes)) < _FEWEST_GENES:
            return None
        gene_tree = clustering.pearson_tree(self.standardised[self.clustered].T)
        order, samples = clustering.leaf_order(gene_tree), self.clustered[clustering.leaf_order(self.sample_tree)]
        genes, high_in = self.genes.iloc[order], panel.direction_colours(self.findings)
        texts = {"Rank": genes["rank"].astype(str).tolist(), "Gene": genes["gene"].tolist()}
        if descriptions := panel.descriptions(self.findings, count):
            texts["Description"] = [descriptions[gene] for gene in order]
        caption = (
            f"Rows are {self._which_genes(count)}, and columns {self._which_samples()}. Both are clustered by average "
            "linkage of Pearson correlations."
        )
        return HeatMap(
            "Clustered heat map of the panel",
            sentences(caption, self._selection_bias(count)),
            0.5 + self.standardised[np.ix_(samples, order)].T / (2 * _REACH),
            _BLUE_TO_RED,
            ("Standard deviations from the gene's mean", [f"\N{MINUS SIGN}{_REACH}", "0", f"{_REACH}"]),
            texts,
            self._names(samples),
            self._strips(samples),
            charts.swatches(self.colours) | charts.swatches(self._direction_keys()),
            ("High in", [high_in[name] for name in genes["class"]]),
            clustering.branches(gene_tree),
            clustering.branches(self.sample_tree),
        )

    def dendrogram(self) -> Plot | None:
        if len(self.genes) < _FEWEST_GENES or not (classes := len(self.findings.outcome.classes)):
            return None
        tree, (along, distances) = self.sample_tree, clustering.branches(self.sample_tree)
        samples = self.clustered[clustering.leaf_order(tree)]
        level = 1 - tree[-classes : len(tree) - classes + 2, 2].mean()
        pen = line(INK, float(np.clip(120 / len(samples), 0.2, 0.5)))
        series = [charts.strokes(along * len(samples) - 0.5, 1 - distances, pen), charts.across(level)]
        y_axis = Axis("Pearson correlation", (1.02 - distances.min(), 0.98 - 1.03 * tree[-1, 2]))
        together = sum(np.bincount(self.kinds[self.clustered][one]).max() for one in clustering.cut(tree, classes))
        caption = sentences(
            f"The heat map's tree of {self._which_samples()}, on {self._which_genes(len(self.genes))},",
            f"{'as prepared' if self.as_prepared else 'each standardised'}. The dashed line, at a correlation of",
            f"{level:.2f}, cuts it into as many clusters as there are classes; {together:,} of the {len(samples):,}",
            "samples then belong to their cluster's commonest class.",
            self._selection_bias(len(self.genes)),
        )
        drawn = Panel("", Axis(names=self._names(samples)), y_axis, series, strips=self._strips(samples))
        return Plot("The samples' dendrogram", caption, [drawn], 122, WIDE, charts.swatches(self.colours))

    def scaling(self) -> Plot | None:
        points, shares = clustering.classical_scaling(np.nan_to_num(self.standardised), ~self.held_out)
        panels = [self._scatter("", points, shares, other, self.kinds, self.colours) for other in range(1, len(shares))]
        caption = sentences(
            "Classical scaling of the Euclidean distances between the training samples, on",
            f"{self._which_genes(len(self.genes))}, each standardised. An axis gives its share of the variance.",
            "Open marks are held out, and projected afterwards." if self.held_out.any() else "",
            self._selection_bias(len(self.genes)),
        )
        return Plot("Multidimensional scaling", caption, panels, 180) if panels else None

    def cohort_map(self) -> Plot | None:
        present, cohorts = np.unique(self.roster.cohorts.numbers[self.rows], return_inverse=True)
        if not 1 < len(present) <= _MOST_COHORTS:
            return None
        by_cohort = cohorts, charts.cohort_colours([self.roster.cohorts.names[cohort] for cohort in present])
        outcome, aligned = self.heading.lower(), self.findings.model.predictor.alignment is not None
        views = {
            "By cohort": (self.standardised, by_cohort),
            f"By {outcome}": (self.standardised, (self.kinds, self.colours)),
        }
        if aligned:
            before = {"Before aligning": (_standardised(self._unaligned(), ~self.held_out), by_cohort)}
            views = before | {f"After, {title.lower()}": view for title, view in views.items()}
        panels = []
        for title, (values, kinds) in views.items():
            points, shares = clustering.classical_scaling(np.nan_to_num(values), ~self.held_out)
            if len(shares) < 2:
                return None
            panels.append(self._scatter(title, points, shares, 1, *kinds))
        caption = sentences(
            f"Classical scaling of the samples on {self._which_genes(len(self.genes))}, each standardised. If the",
            f"cohorts are comparable, they mingle, and the samples part by {outcome}.",
            "Open marks are held out, and projected afterwards." if self.held_out.any() else "",
            self._selection_bias(len(self.genes)),
        )
        return Plot("The cohorts before and after aligning" if aligned else "The cohorts", caption, panels, 144)

    def effects(self) -> Plot | None:
        genes, task, outcome = self.genes.head(MOST_EFFECTS), self.stage.setup.task, self.findings.outcome
        effects = {
            name: genes[f"effect_{name}"].to_numpy() for name in self.roster.cohorts.names if f"effect_{name}" in genes
        }
        if not effects and not outcome.classes:
            effects = {"Training samples": task.effects(self.values[~self.held_out], task.target.known)[: len(genes)]}
        opening = sentences(f"Rows are {self._which_genes(len(genes))}.", self._selection_bias(len(genes)))
        return effects_chart(genes["gene"].tolist(), effects, outcome.response_name, opening)

    def gene_values(self) -> Plot | None:
        if len(self.genes) > _MOST_STRIPS:
            return None
        jitter, size = (
            np.random.default_rng(0).uniform(-0.27, 0.27, len(self.rows)),
            charts.dot_size(2 * len(self.rows)),
        )
        places, panels = np.arange(len(self.colours)), []
        for gene, values in zip(self.genes["gene"], self.values.T, strict=True):
            series = list(self._by_kind(self.kinds + jitter, values, self.kinds, self.colours, ["circle"], size))
            medians = pd.Series(values[~self.held_out]).groupby(self.kinds[~self.held_out]).median().reindex(places)
            series.append(charts.strokes(places[:, None] + [-0.36, 0.36], np.c_[medians], line(INK, 0.9)))
            panels.append(Panel(gene, Axis(limits=(-0.6, len(places) - 0.4)), Axis("Prepared value"), series))
        caption = sentences(
            "Each point is a sample, after the study's preparation steps. A bar is the median of the training samples",
            "in its column.",
            "Open marks are held out." if self.held_out.any() else "",
            self._selection_bias(len(self.genes)),
        )
        return Plot("The genes' values", caption, panels, 122)

    def influence(self) -> HeatMap | None:
        """O'Neill & Song's donor profiles."""
        stage, kinds = self.stage, self.kinds[~self.held_out]
        affordable = int(_INFLUENCE_BUDGET / (max(len(stage.train), 25) * len(self.panel) * len(self.colours)))
        if "influence" not in stage.backend.offers or len(self.panel) < 2 or affordable < len(self.colours):
            return None
        samples = thinned(kinds, min(affordable, _SAMPLES_PROFILED))
        profiles = stage.influence(samples).max(axis=1)
        shares = profiles[:, self.columns[:_GENES_PROFILED]] / np.maximum(profiles.max(axis=1, keepdims=True), 1e-30)
        count, some = shares.shape[1], f"{len(samples):,} of " if len(samples) < len(kinds) else ""
        caption = (
            "A column is one sample's profile: how far its vote moves when one gene's input is lowered by 15%, in the "
            f"models of the last stage that did not train on it. Rows are {self._which_genes(count)}, and columns "
            f"{some}the {len(kinds):,} training samples."
        )
        return HeatMap(
            "Each gene's influence on each sample",
            sentences(caption, self._selection_bias(count)),
            shares.T,
            _PURPLES,
            ("Share of the sample's largest influence", ["0%", "50%", "100%"]),
            {"Gene": self.genes["gene"][:count].tolist()},
            self._names(samples),
            {self.heading: self._strips(samples)[self.heading]},
            charts.swatches(self.colours),
        )

    def selection_frequency(self) -> Plot | None:
        if (outer := self.findings.evidence.outer) is None or not self.selected:
            return None
        genes, colours, folds = self.genes.reset_index(), panel.direction_colours(self.findings), outer.results
        series = [
            Series(some.index, some["frequency"], Style(colours[name], "bar", 0.75))
            for name, some in genes.groupby("class")
        ]
        x_axis = Axis("Gene, in order of rank", (-0.5, len(genes) - 0.5), names=genes["gene"].tolist())
        y_axis = Axis("Outer folds that chose it", (0, 1), percent=True)
        others = len(np.unique(np.concatenate([fold.panel for fold in folds]))) - int(
            (self.panel["frequency"] > 0).sum()
        )
        fewest, most = (extreme(len(fold.panel) for fold in folds) for extreme in (min, max))
        sizes = counted(most, "gene") if fewest == most else f"{fewest:,} to {most:,} genes"
        caption = (
            f"Each of the {len(folds):,} outer folds selected its own {sizes}. Bars are "
            f"{self._which_genes(len(genes))}, coloured by where each is highest. All folds agreed on "
            f"{(self.panel['frequency'] == 1).sum():,} of the panel's genes. "
            f"Between them, they also chose {counted(others, 'gene')} outside it."
        )
        keys, width = charts.swatches(self._direction_keys()), WIDE if len(genes) > 20 else None
        return Plot("How often each gene was selected", caption, [Panel("", x_axis, y_axis, series)], 100, width, keys)

    def _scatter(
        self, title: str, points: Floats, shares: Floats, other: int, kinds: Indices, colours: Mapping[str, str]
    ) -> Panel:
        """The first dimension against another."""
        series = self._by_kind(points[:, 0], points[:, other], kinds, colours, SHAPES, charts.dot_size(len(points)))
        x_axis, y_axis = (Axis(f"Dimension {one + 1} ({shares[one]:.0%})") for one in (0, other))
        return Panel(title, x_axis, y_axis, list(series))

    def _by_kind(
        self, x: Floats, y: Floats, kinds: Indices, colours: Mapping[str, str], shapes: Sequence[str], size: float
    ) -> Iterator[Series]:
        for kind, ((name, colour), shape) in enumerate(zip(colours.items(), cycle(shapes))):
            trained, held = (kinds == kind) & ~self.held_out, (kinds == kind) & self.held_out
            yield Series(x[trained], y[trained], dots(colour, shape, size), name)
            if held.any():
                yield Series(x[held], y[held], dots(colour, shape, 0.85 * size, hollow=True))

    def _unaligned(self) -> Floats:
        """The values after the Prepare steps alone, or else as logs: counts would squeeze other cohorts to a dot."""
        model, dataset = self.findings.model, self.roster.dataset
        matrix = dataset.matrix[np.ix_(self.rows, locate(model.genes, dataset.genes))]
        prepared = model.predictor.prepared(Unseen(matrix)).matrix
        values = prepared[:, model.predictor.genes[self.columns]].astype(np.float64)
        for cohort, scale in enumerate(cohort_scales(self.findings.plan, self.roster)):
            rows = self.roster.cohorts.numbers[self.rows] == cohort
            if scale and rows.any() and not model.predictor.preparation:
                values[rows] = log_values(values[rows], scale, one_cohort=True)
        return values

    def _names(self, samples: Indices) -> list[str]:
        return [self.roster.dataset.samples[row] for row in self.rows[samples]]

    def _strips(self, samples: Indices) -> dict[str, list[str]]:
        colours = list(self.colours.values())
        strips = {self.heading: [colours[kind] for kind in self.kinds[samples]]}
        if self.held_out.any():
            strips["Held out"] = [INK if held_out else FAINT for held_out in self.held_out[samples]]
        return strips

    def _direction_keys(self) -> dict[str, str]:
        colours = panel.direction_colours(self.findings)
        present = [name for name in colours if name in set(self.genes["class"])]
        return {name if name in self.colours else f"High in {name}": colours[name] for name in present}

    def _which_samples(self) -> str:
        shown, total = len(self.clustered), len(self.rows)
        kinds = "training and held-out" if self.held_out.any() else "training"
        return f"{f'{shown:,} of ' if shown < total else ''}the {counted(total, f'{kinds} sample')}"

    @property
    def _ranked(self) -> bool:
        return self.selected or "sensitivity" in self.stage.backend.offers

    def _which_genes(self, shown: int) -> str:
        if shown == len(self.panel):
            return f"the panel's {counted(shown, 'gene')}"
        return f"the {shown} {'best-ranked' if self._ranked else 'first'} of the panel's {len(self.panel):,} genes"

    def _selection_bias(self, shown: int) -> str:
        if not self.selected and not (self._ranked and shown < len(self.panel)):
            return ""
        fair = "; the held-out samples had no part in that" if self.held_out.any() else ""
        return f"The genes were selected on the training samples, which flatters the picture{fair}."


def effects_chart(genes: Sequence[str], effects: Mapping[str, Floats], response: str, opening: str) -> Plot | None:
    """`effects` are each cohort's correlations of the genes with the response."""
    effects = {name: values for name, values in effects.items() if np.isfinite(values).any()}
    if not 0 < len(effects) <= _MOST_COHORTS:
        return None
    places, table = np.arange(len(genes)), np.array(list(effects.values()))
    series = [charts.strokes([-1, 1], np.c_[places], line(FAINT, 0.5)), charts.upright(0, style=line(INK, 0.6))]
    for (name, colour), shape in zip(charts.cohort_colours(list(effects)).items(), cycle(SHAPES)):
        series.append(Series(effects[name], places, dots(colour, shape, 5), name))
    reach = min(1.0, 1.1 * np.nanmax(np.abs(table))) or 1.0
    agreed = np.sum((table > 0).any(axis=0) != (table < 0).any(axis=0))
    caption = sentences(
        "Each point is the correlation of a gene's values, as the model gets them, with the outcome.",
        f"The cohorts agree on the direction of {agreed:,} of these {len(genes):,}." if len(effects) > 1 else "",
        opening,
    )
    drawn = Panel("", Axis(f"Correlation with {response}", (-reach, reach)), Axis(names=genes), series)
    return Plot(
        "Each gene's effect in each cohort" if len(effects) > 1 else "Each gene's effect", caption, [drawn], 10, MEDIUM
    )


def _standardised(values: Floats, by: Mask) -> Floats:
    """By the mean and deviation of some rows. A constant gene is 0 throughout."""
    table = pd.DataFrame(values[by])
    deviations = table.std(ddof=0).to_numpy()
    return (values - table.mean().to_numpy()) / np.where(deviations > 0, deviations, np.inf)


def thinned(kinds: Indices, most: int) -> Indices:
    """Positions by kind: all of them, or evenly spaced ones, in each kind's share but at least one of each."""
    members = [np.flatnonzero(kinds == kind) for kind in np.unique(kinds)]
    share = min(1.0, most / len(kinds))
    counts = [max(1, int(len(rows) * share)) for rows in members]
    return np.concatenate(
        [rows[np.arange(count) * len(rows) // count] for rows, count in zip(members, counts, strict=True)]
    )
