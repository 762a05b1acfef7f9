"""How many patients a validation needs. A width is that of a whole 95% interval.

The criteria are those of Riley et al. (2021) for two classes, Riley et al. (2022) for survival, and Archer et al.
(2021) for numbers. The largest of the sizes that they give is the answer.
"""

import math

import numpy as np

from annlang.plugin import Floats, Survival
from annlang.stats.discrimination import concordance
from annlang.stats.estimates import Z_95, Design, Statistic, standard_error
from annlang.stats.regression import coefficients
from annlang.stats.survival import chance_uncensored, risk_by

WIDTH, CALIBRATION_WIDTH = 0.1, 0.2  # the papers' own choices
SAMPLES_FOR_VARIANCE = 234  # they give a variance to within 20%
_SIMULATED = 20_000


def for_classes(
    auc: float,
    prevalence: float,
    risks: Floats | None = None,
    weights: Floats | None = None,
    width: float = WIDTH,
    calibration_width: float = CALIBRATION_WIDTH,
) -> dict[str, int]:
    """Calibration counts only for a model that gives `risks`; `weights` bring those to the prevalence."""
    # Newcombe's variance is (a + b n) / n**2, so n is the root of a quadratic.
    unit = auc * (1 - auc) / (prevalence * (1 - prevalence))
    shape = (1 - auc) / (2 - auc) + auc / (1 + auc)
    a, b, wanted = unit * (1 - shape), unit * shape / 2, _variance_for(width)
    sizes = {"AUC": math.ceil((b + math.sqrt(b**2 + 4 * a * wanted)) / (2 * wanted))}
    if risks is not None:
        risks = np.clip(risks, 1e-9, 1 - 1e-9)
        log_odds, variances = np.log(risks / (1 - risks)), risks * (1 - risks)
        i0, i1, i2 = (np.average(variances * log_odds**power, weights=weights) for power in range(3))
        sizes["observed / expected"] = math.ceil((1 - prevalence) / prevalence / _log_variance_for(calibration_width))
        if np.ptp(risks):
            sizes["calibration slope"] = math.ceil(i0 / (i0 * i2 - i1**2) / _variance_for(calibration_width))
    return sizes


def for_net_benefit(
    sensitivity: float, specificity: float, prevalence: float, threshold: float, width: float = CALIBRATION_WIDTH
) -> int:
    """For the net benefit at a threshold, as a share of the prevalence (Marsh et al. 2020)."""
    cost = (1 - prevalence) / prevalence * threshold / (1 - threshold)
    among_negatives = specificity * (1 - specificity) + (1 - specificity) ** 2 / prevalence
    variance = sensitivity * (1 - sensitivity) / prevalence + cost**2 * among_negatives / (1 - prevalence)
    return math.ceil(variance / _variance_for(width))


def for_rate(rate: float, share: float, width: float = WIDTH) -> int:
    """For Wilson's interval of a sensitivity or specificity, whose class is this `share` of the samples."""
    spread = rate * (1 - rate)
    cases = Z_95**2 * (2 * spread - width**2 + math.sqrt(4 * spread**2 + width**2 * (1 - 4 * spread))) / width**2
    return math.ceil(cases / share)


def to_show_aim(rate: float, aim: float, share: float, power: float = 0.9) -> int | None:
    """For the interval of a rate to lie above its aim (Flahault et al. 2005). None if the rate itself does not.

    With a power of 90% each, a sensitivity and a specificity are both shown with a chance of 81%.
    """
    from scipy.special import ndtri

    if rate <= aim:
        return None
    margin = Z_95 * math.sqrt(aim * (1 - aim)) + ndtri(power) * math.sqrt(rate * (1 - rate))
    return math.ceil(math.ceil((margin / (rate - aim)) ** 2) / share)


def for_survival(
    time: float,
    risks: Floats,
    follow_up: Survival,
    random: np.random.Generator,
    width: float = WIDTH,
    calibration_width: float = CALIBRATION_WIDTH,
) -> tuple[dict[str, int], float]:
    """The sizes, and the share of patients whose event is seen by the time.

    It simulates one large study in which the `risks` by that time are right, and in which patients are lost as in
    `follow_up`. Variances then fall as one over the size.
    """
    hazards = -np.log1p(-np.clip(np.resize(random.permutation(risks), _SIMULATED), 1e-9, 1 - 1e-9))
    ends = time * random.exponential(size=_SIMULATED) / hazards
    order = np.argsort(follow_up.times)
    still_followed = np.searchsorted(-chance_uncensored(follow_up)[order], -random.random(_SIMULATED))
    losses = follow_up.times[order][still_followed - 1]
    # Follow-up ends just after the time, and those who stay to the end of `follow_up` stay until then.
    losses = np.where((still_followed == len(order)) | (losses >= time), np.nextafter(time, np.inf), losses)
    simulated, design = Survival(np.minimum(ends, losses), ends <= losses), Design(np.arange(_SIMULATED))

    def size(statistic: Statistic, variance: float) -> int:
        return math.ceil(_SIMULATED * standard_error(statistic) ** 2 / variance)

    sizes = {}
    if index := concordance(hazards[None], simulated, design):
        sizes["concordance"] = size(index, _variance_for(width))
    if (observed := risk_by(time, simulated, design)).value:
        sizes["observed / expected"] = size(observed, observed.value**2 * _log_variance_for(calibration_width))
    if slope := coefficients(np.log(hazards)[None, :, None], simulated, design)[0]:
        sizes["calibration slope"] = size(slope, _variance_for(calibration_width))
    return sizes, float(simulated.events.mean())


def for_numbers(r2: float, width: float = WIDTH, calibration_width: float = CALIBRATION_WIDTH) -> dict[str, int]:
    """`r2` must be above 0. The mean error's interval is `calibration_width` standard deviations of the values wide."""
    return {
        "R\N{SUPERSCRIPT TWO}": math.ceil(4 * r2 * (1 - r2) ** 2 / _variance_for(width)),
        "mean error": math.ceil((1 - r2) / _variance_for(calibration_width)),
        "calibration slope": math.ceil((1 - r2) / r2 / _variance_for(calibration_width) + 1),
        "residual variance": SAMPLES_FOR_VARIANCE,
    }


def _variance_for(width: float) -> float:
    return (width / (2 * Z_95)) ** 2


def _log_variance_for(width: float) -> float:
    """Of the log of a ratio near 1, whose own interval has this width."""
    return (math.asinh(width / 2) / Z_95) ** 2
