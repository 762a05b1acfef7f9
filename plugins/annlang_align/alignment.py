"""Carries new samples to the training footing, by the panel's genes alone."""

from dataclasses import dataclass

import numpy as np

from annlang.plugin import Aligned, Alignment, Fitted, Floats, Mask, counted
from annlang.plugin.aligning import BY_COHORT, BY_ITSELF, BY_REFERENCE, UNALIGNED
from annlang_align.mix import USUAL_GAP, even_mix, refine
from annlang_align.pattern import Pattern, chances_of
from annlang_align.scales import centre, logs_of, pseudocount_of, scales_of, squares_of

FEWEST = 5  # samples, to align by
UNITS = np.arange(-6, 5) * np.log(2) / 2  # logs of a lone sample's possible units, beside the training cohorts'
UNIT_SPREAD = 0.7
FEWEST_GENES = 3  # for a lone sample: one goes on its offset and one on its unit
KEPT = 0.5  # of a new cohort's variation in directions that do not part the classes
FAR = 6  # standard deviations: a sample whose typical gene is so far out is on another scale than its reference
ONE_CLASS, KNOWN_CLASS = 0.8, 0.7  # how sure that a cohort has one class, and then how sure which
SEVERAL_CLASSES = 0.95  # how sure that it has several, to split it without a word
FAVOUR, MANY = 0.5, 20  # how much further a cohort of one class moves towards it; half as far with so many samples
CURE = f"A reference of {FEWEST} or more samples from the same laboratory, with all the classes, would align"


@dataclass(frozen=True, eq=False)
class Frame(Fitted):
    """How one cohort's values turn into standard values."""

    pseudocount: float
    levels: Floats
    scales: Floats
    offset_variance: float
    weights: Floats
    alone: Floats  # for each class, the chance that nearly all of the cohort is of it


@dataclass(frozen=True, eq=False)
class PanelAlignment(Alignment):
    effects: Floats  # classes x genes
    middle: Floats  # halfway between the classes, as the models saw them
    loudness: Floats  # each gene's standard deviation within classes, in a cohort's unit
    unit: float  # of the typical training cohort
    guides: Mask  # the genes of the pattern: all, unless the panel is very large
    pattern: Pattern
    cohorts: tuple[int, ...] = ()  # of training, with a frame for each that is as free of labels as a new cohort's
    frames: tuple[Frame, ...] = ()

    def apply(self, matrix: Floats, cohort: int | None, reference: Floats | None) -> Aligned:
        if cohort in self.cohorts:
            return self._framed(matrix, self.frames[self.cohorts.index(cohort)], BY_COHORT)
        peers, route = _measured(matrix), BY_COHORT
        if reference is not None and len(reference := _measured(reference)):
            # Enough of them stand alone, so that a sample's call does not depend on what is sent with it.
            peers, route = reference if len(reference) >= FEWEST else np.vstack([peers, reference]), BY_REFERENCE
        if len(peers) < FEWEST:
            return self._one_by_one(matrix)
        pseudocount = pseudocount_of(peers)
        return self._framed(matrix, self.frame_of(logs_of(peers, pseudocount), pseudocount), route)

    def _framed(self, matrix: Floats, frame: Frame, route: str) -> Aligned:
        standard, note = self._standard(matrix, frame), ""
        whose = "reference" if route == BY_REFERENCE else "cohort"
        if frame.alone.sum() > ONE_CLASS and frame.alone.max() < KNOWN_CLASS * frame.alone.sum():
            note = f"The {whose} seems to hold one class alone, and its levels do not show which. {CURE} it."
            return self._aligned(np.full(matrix.shape, np.nan), route, note)
        if frame.alone.sum() > 0.5:
            note = f"The {whose} may hold little but one class, which makes its alignment less sure."
        elif frame.alone.sum() > 1 - SEVERAL_CLASSES:
            note = (
                f"The {whose}'s values do not show whether it holds one class or several. The calls assume several: "
                f"if it holds one, up to half of them are wrong. {CURE} it."
            )
        if route == BY_REFERENCE and (far := (np.abs(standard) > FAR).sum(axis=1) > matrix.shape[1] / 2).any():
            standard[far] = np.nan
            note = f"Withheld for lying on another scale than the reference: {counted(far.sum(), 'sample')}. {note}"
        return self._aligned(self.middle + self._steadied(standard * frame.weights), route, note.strip())

    def _aligned(self, standard: Floats, route: str, note: str = "") -> Aligned:
        routes = np.where(np.isnan(standard).all(axis=1), UNALIGNED, route)
        return Aligned((standard * self.loudness).astype(np.float32), routes, note)

    def _steadied(self, standard: Floats) -> Floats:
        """Damps what does not part the classes: models lean on the correlations in it, which do not travel well."""
        if len(self.effects) == 1:
            return standard
        parting = np.nan_to_num(standard) @ np.linalg.pinv(self.effects, rcond=1e-4) @ self.effects
        return parting + KEPT * (standard - parting)

    def _guided(self, values: Floats) -> tuple[Mask, Pattern]:
        """The guides that have a value here, and their pattern."""
        known = ~np.isnan(values)
        return self.guides & known, self.pattern.take(known[self.guides])

    def _standard(self, matrix: Floats, frame: Frame) -> Floats:
        centred = logs_of(matrix, frame.pseudocount) - frame.levels
        guides, pattern = self._guided(frame.levels)
        if guides.any():
            offsets, error = pattern.offsets(centred[:, guides], frame.scales[guides])
            centred -= offsets[:, None] * frame.offset_variance / (frame.offset_variance + error)
        return centred / frame.scales

    def frame_of(self, logs: Floats, pseudocount: float) -> Frame:
        centred = logs.astype(np.float64)
        means, counts = centre(centred)
        guides, pattern = self._guided(means)
        mix, weights = even_mix(len(self.effects)), np.ones(len(means))

        def spreads() -> tuple[Floats, float]:
            """The scales within classes, given the mix, and the cohort's unit."""
            squares = squares_of(centred) / (1 + (self.effects * (mix.between @ self.effects)).sum(axis=0))
            freedom = np.maximum(counts - 1, 0)
            unit = np.sqrt((squares / self.loudness**2).sum() / max(freedom.sum(), 1)) or self.unit
            return scales_of(squares, freedom, (unit * self.loudness) ** 2), unit

        scales, unit = spreads()
        offset_variance = 0.0
        if guides.any():
            offsets, error = pattern.offsets(centred[:, guides], scales[guides])
            offset_variance = max(offsets.var(ddof=1) - error, 0)
            centred -= offsets[:, None] * offset_variance / (offset_variance + error)
            scales, unit = spreads()
        if guides.any() and len(self.effects) > 1:
            weights[guides] = pattern.weights((centred / scales)[:, guides])
            for _ in range(2 if len(self.effects) == 2 else 4):
                standard = np.nan_to_num(centred / scales)[:, guides]
                mix = refine(mix, pattern, standard, means[guides] / unit)
                scales, unit = spreads()
        # A class that may be alone is the likelier for every sample. A few samples are often of one class by chance.
        position = mix.position + FAVOUR * mix.alone * len(logs) / (len(logs) + MANY)
        levels = means - scales * (position @ self.effects) * weights
        return Frame(pseudocount, levels, scales, offset_variance, weights, mix.alone)

    def _one_by_one(self, matrix: Floats) -> Aligned:
        standard = np.array([self._lone(sample) for sample in matrix]).reshape(matrix.shape)
        note = f"Fewer than {FEWEST} samples make no cohort, so each was aligned alone, which is less accurate."
        if withheld := int(np.isnan(standard).all(axis=1).sum()):
            note += (
                f" Withheld for having fewer than {FEWEST_GENES} values, or all alike: {counted(withheld, 'sample')}."
            )
        return self._aligned(self.middle + standard, BY_ITSELF, f"{note} {CURE} them.")

    def _lone(self, sample: Floats) -> Floats:
        """The standard values to expect from a sample's levels, whatever its class and unit."""
        logs = logs_of(sample[None], pseudocount_of(sample[None]))[0].astype(np.float64)
        guides, pattern = self._guided(logs)
        if guides.sum() < FEWEST_GENES or not np.ptp(logs[guides]):
            return np.full(len(sample), np.nan)
        guesses = USUAL_GAP * pattern.effects
        readings = [pattern.read_levels(logs[guides] / unit, 1, guesses) for unit in self.unit * np.exp(UNITS)]
        likelihoods, means = map(np.array, zip(*readings, strict=True))
        chances = chances_of(likelihoods - ((guides.sum() - 1) * UNITS + (UNITS / UNIT_SPREAD) ** 2 / 2)[:, None])
        standard = USUAL_GAP * chances.sum(axis=0) @ self.effects
        standard[guides] = np.einsum("uc,ucg->g", chances, means)
        return np.where(np.isnan(sample), np.nan, standard)


def _measured(matrix: Floats) -> Floats:
    return matrix[~np.isnan(matrix).all(axis=1)]
