"""The training cohorts on one footing.

A log value is its gene's level in the cohort, plus its sample's offset, plus the gene's scale in the cohort times a
standard value. Standard values have the same class means in every cohort, and a variance of 1 within classes.
"""

from dataclasses import replace

import numpy as np

from annlang.plugin import Alignment, Classes, Cohorts, Floats, Footing, Indices, Mistake
from annlang.plugin.matrices import gene_means, varies
from annlang_align.alignment import Frame, PanelAlignment
from annlang_align.effects import believed_shares
from annlang_align.pattern import TINY, Pattern
from annlang_align.scales import centre, logs_of, pseudocount_of, scales_of, squares_of

GENES_FOR_OFFSETS = 50  # the median of fewer is more biology than offset
OFFSET_GENES = 2000  # and more add nothing
MOST_GUIDES = 100  # the genes of a panel from which a new cohort's mix and offsets are read
LEAN = 0.8  # of the way to the models' middle: those that limit outlying values see less of the classes' distance
CAUTION = 0.6  # how far the correlations within classes lean towards none, since laboratories differ in them


class CommonFooting(Footing):
    def __init__(self, training: Cohorts) -> None:
        self.numbers, cohorts, self.sizes = np.unique(training.cohorts, return_inverse=True, return_counts=True)
        if self.sizes.max() < 2:
            raise Mistake(
                "No cohort or batch has two training samples, so none can be aligned.",
                "`align by` needs a column whose values are shared by several samples.",
            )
        self.rows = np.split(np.argsort(cohorts, kind="stable"), np.cumsum(self.sizes)[:-1])
        self.awaited, target = training.awaited, training.target
        labels = target.labels if isinstance(target, Classes) else np.zeros(len(cohorts), int)
        self.members = (labels[:, None] == np.unique(labels)).astype(np.float32)
        self.mixes = np.array([self.members[rows].mean(axis=0) for rows in self.rows])

        squares, freedom = self._centre(training.matrix)
        self._scale(squares, freedom, np.ones((len(self.rows), 1)))
        effects, self.flattery = self._class_effects(freedom)
        between = self.mixes @ np.square(effects) - np.square(self.mixes @ effects)
        self._scale(squares, freedom, 1 + between)
        self.effects = effects
        for cohort, rows in enumerate(self.rows):
            position = self.mixes[cohort] @ effects
            self.levels[cohort] -= position * self.scales[cohort]
            self.values[rows] = (self.values[rows] / self.scales[cohort] + position) * self.loudness

    def _centre(self, matrix: Floats) -> tuple[Floats, Indices]:
        """Leaves log values without levels and offsets. Returns their sums of squares and degrees of freedom."""
        shape = len(self.rows), matrix.shape[1]
        self.values = np.empty(matrix.shape, np.float32)
        self.levels, squares, freedom = (
            np.empty(shape, np.float32),
            np.empty(shape, np.float32),
            np.empty(shape, np.int32),
        )
        self.pseudocounts, self.offsets = np.zeros(len(self.rows)), np.zeros(len(matrix))
        for cohort, rows in enumerate(self.rows):
            logs = matrix[rows]
            self.pseudocounts[cohort] = pseudocount_of(logs)
            logs = logs_of(logs, self.pseudocounts[cohort])
            self.levels[cohort], counts = centre(logs)
            varying = varies(logs)
            offsets = _offsets(logs, np.flatnonzero(varying))
            logs -= offsets[:, None]
            logs[:, ~varying] *= 0
            self.values[rows], self.offsets[rows] = logs, offsets
            squares[cohort], freedom[cohort] = squares_of(logs), np.maximum(counts - 1, 0)
        return squares, freedom

    def _scale(self, squares: Floats, freedom: Indices, inflation: Floats) -> None:
        """Sets each cohort's unit, each gene's loudness in such units, and from these the scales."""
        squares = (squares / inflation).astype(np.float32)
        variances = squares.sum(axis=1) / np.maximum(freedom.sum(axis=1), 1)
        spread = variances > 0
        variances[~spread] = np.median(variances[spread]) if spread.any() else 1
        pooled = (1 / variances) @ squares / np.maximum(freedom.sum(axis=0), 1) + TINY
        self.units, self.loudness = np.sqrt(variances), np.sqrt(pooled).astype(np.float32)
        self.scales = scales_of(squares, freedom, np.outer(variances, pooled)).astype(np.float32)

    def _class_effects(self, freedom: Indices) -> tuple[Floats, Floats]:
        """Classes x genes: the class means of standard values, and what chance adds to them in the training samples.

        Both come from comparisons within cohorts alone.
        """
        contrasts = self.members.astype(np.float64)
        sums, totals = np.zeros((contrasts.shape[1], self.values.shape[1])), np.full(self.values.shape[1], TINY)
        for cohort, rows in enumerate(self.rows):
            contrasts[rows] -= contrasts[rows].mean(axis=0)
            values = np.nan_to_num(self.values[rows] / self.scales[cohort], copy=False)
            sums += contrasts[rows].T.astype(np.float32) @ values
            totals += np.einsum("ij,ij->j", values, values)
        design = contrasts.T @ contrasts
        rank = int(np.linalg.matrix_rank(design, tol=1e-6))
        if rank == 0:
            return np.zeros(sums.shape, np.float32), np.zeros(sums.shape, np.float32)
        effects = np.linalg.pinv(design, rcond=1e-9, hermitian=True) @ sums
        unexplained = np.clip(1 - (effects * sums).sum(axis=0) / totals, 0.02, 1)
        free = np.maximum(freedom.sum(axis=0) - rank, 0)
        shares = believed_shares(-free * np.log(unexplained), rank)
        within = totals * (1 - shares**2 * (1 - unexplained)) / (free + rank)
        effects /= np.sqrt(within)
        return (effects * shares).astype(np.float32), (effects * (1 - shares)).astype(np.float32)

    def carry(self, panel: Indices) -> tuple[Indices, Alignment]:
        columns = np.sort(panel)
        effects = self.effects[:, columns].astype(np.float64)
        best = np.lexsort((-self.loudness[columns], -effects.var(axis=0)))[:MOST_GUIDES]
        guides = np.isin(np.arange(len(columns)), best)
        loudness, unit = self.loudness[columns].astype(np.float64), float(np.median(self.units))
        # Chance flatters the smaller class most, so the models' middle lies off the true one, towards that class.
        middle = np.mean([gene_means(self.values[np.ix_(rows > 0, columns)])[0] for rows in self.members.T], axis=0)
        known = np.flatnonzero(self.sizes > 1)
        pattern = self._pattern(columns[guides], known)
        alignment = PanelAlignment(effects, LEAN * middle / loudness, loudness, unit, guides, pattern)
        framed = known if self.awaited is None else known[np.isin(self.numbers[known], list(self.awaited))]
        frames = tuple(self._unlabelled_frame(cohort, known, columns, alignment) for cohort in framed.tolist())
        return columns, replace(alignment, cohorts=tuple(self.numbers[framed].tolist()), frames=frames)

    def _unlabelled_frame(self, cohort: int, known: Indices, columns: Indices, alignment: PanelAlignment) -> Frame:
        """For a training cohort's test samples, whose calls must not follow from their batch-mates' labels.

        The cohort is read like a new one. Its labels could still show in two ways, and both are taken out: in its own
        levels among the pattern's, and in the chance differences for which the panel's genes were chosen.
        """
        if len(known) > 1:  # a sole cohort's mix tells no test sample from another
            profiles = self._profiles(columns[alignment.guides], known[known != cohort])
            alignment = replace(alignment, pattern=replace(alignment.pattern, profiles=profiles))
        rows = self.rows[cohort]
        standard = self.values[np.ix_(rows, columns)] / self.loudness[columns]
        standard -= (self.members[rows] - self.mixes[cohort]) @ self.flattery[:, columns]
        logs = standard * self.scales[cohort, columns] + self.levels[cohort, columns] + self.offsets[rows, None]
        return alignment.frame_of(logs, float(self.pseudocounts[cohort]))

    def _profiles(self, genes: Indices, cohorts: Indices) -> Floats:
        levels = self.levels[np.ix_(cohorts, genes)] / self.units[cohorts, None]
        centre(levels.T)
        levels = np.nan_to_num(levels)
        return levels.T @ levels / len(levels)

    def _pattern(self, genes: Indices, cohorts: Indices) -> Pattern:
        effects = self.effects[:, genes].astype(np.float64)
        residuals = np.nan_to_num(self.values[:, genes] / self.loudness[genes] - self.members @ effects)
        # Without classes the correlations hold the signal, and doubting them would pass it off as samples' offsets.
        caution = CAUTION if len(effects) > 1 else len(genes) / (len(genes) + len(residuals))
        covariance = (1 - caution) * residuals.T @ residuals / len(residuals) + caution * np.eye(len(genes))
        profiles = self._profiles(genes, cohorts)
        pattern = Pattern(effects, covariance, self.loudness[genes], np.ones(len(effects)), profiles)
        if len(effects) == 1:
            return pattern
        counts = self.members.sum(axis=0)
        scores = residuals @ pattern.axes()[0]
        squares = np.square(scores - self.members @ (self.members.T @ scores / counts[:, None])).sum(axis=1) + TINY
        breadths = scales_of(squares @ self.members, counts - 1, squares.mean())
        return replace(pattern, breadths=breadths / np.exp(np.log(breadths).mean()))


def _offsets(centred: Floats, genes: Indices) -> Floats:
    """How far each sample's values lie above the cohort's as a whole, as with a deeper library."""
    if len(genes) < GENES_FOR_OFFSETS:
        return np.zeros(len(centred), np.float32)
    ordered = np.sort(centred[:, genes[:: 1 + len(genes) // OFFSET_GENES]], axis=1)  # NaN goes last
    middles = (np.isfinite(ordered).sum(axis=1, keepdims=True) - [1, 0]) // 2
    medians = np.nan_to_num(np.take_along_axis(ordered, middles, axis=1).mean(axis=1))
    return medians - medians.mean()
