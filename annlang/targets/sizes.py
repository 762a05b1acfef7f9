"""How many patients a validation needs, if the model does as well there as a run's results say."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from annlang.plugin import Mistake, Survival
from annlang.plugin.hazards import baseline_hazard, fit_cox
from annlang.stats import sample_size
from annlang.stats.estimates import wilson_interval
from annlang.stats.metrics import prevalence_weights


@dataclass(frozen=True, eq=False)
class Planning:
    results: Mapping[str, Any]  # results.json
    figures: Mapping[str, Any]  # those of its headline
    samples: pd.DataFrame  # their rows of predictions.csv
    aims: Mapping[str, float]
    width: float
    prevalence: float | None
    time: float | None

    def __post_init__(self) -> None:
        if self.prevalence and len(self.results["classes"]) != 2:
            raise Mistake("`--prevalence` needs a study of two classes.", "Leave it out.")
        if self.time is not None and "auc_at" not in self.figures:
            raise Mistake("The model does not predict survival, so `--at` has no meaning.", "Leave it out.")

    @property
    def calibration_width(self) -> float:
        """The papers' ratio of the two widths holds at any width."""
        return self.width * sample_size.CALIBRATION_WIDTH / sample_size.WIDTH


@dataclass(frozen=True)
class Need:
    figure: str
    samples: int | None  # None for an aim that the expected figure does not exceed
    expected: float | None = None
    width: float | None = None
    aim: float | None = None


@dataclass(frozen=True)
class Sizes:
    needs: list[Need]
    event: str = ""  # as in "with the event by 5 years"
    event_share: float | None = None

    @property
    def most_demanding(self) -> Need:
        return max(self.needs, key=lambda need: need.samples or 0)

    def events(self, samples: int | None) -> int | None:
        return round(samples * self.event_share) if samples and self.event_share else None


def _needs(sizes: Mapping[str, int], asked: Planning, expected: Mapping[str, float]) -> list[Need]:
    """The figures that are not `expected` are those of calibration and net benefit."""
    return [
        Need(name, size, expected.get(name), asked.width if name in expected else asked.calibration_width)
        for name, size in sizes.items()
    ]


def _short_of_perfect(rate: float, trials: int) -> float:
    """A rate of 0 or 1 has no variance to plan with, so the middle of its interval stands in."""
    return rate if 0 < rate < 1 else float(np.mean(wilson_interval(rate, trials)))


def for_classes(asked: Planning) -> Sizes:
    per_class = asked.figures["per_class"]
    if absent := [name for name, its in per_class.items() if its["sensitivity"] is None]:
        raise Mistake(f"The model was not tested on any sample of {absent[0]}.", "Run the study with `validate`.")
    sizes = np.sum(asked.figures["confusion"], axis=1)
    rates = [_short_of_perfect(its["sensitivity"], size) for its, size in zip(per_class.values(), sizes, strict=True)]
    if len(rates) == 2:
        return _for_two_classes(asked, rates[1], rates[0], sizes)
    return Sizes(
        [
            Need(f"sensitivity for {name}", sample_size.for_rate(rate, share, asked.width), rate, asked.width)
            for name, rate, share in zip(per_class, rates, sizes / sizes.sum(), strict=True)
        ]
    )


def _for_two_classes(asked: Planning, sensitivity: float, specificity: float, counts: np.ndarray) -> Sizes:
    positive, stated = asked.results["positive"], asked.figures.get("brier_prevalence")
    own = stated or counts[1] / counts.sum()  # for which the model's probabilities are
    prevalence, auc = asked.prevalence or own, _short_of_perfect(asked.figures["auc"], counts.min())
    rates = {"sensitivity": (sensitivity, prevalence), "specificity": (specificity, 1 - prevalence)}
    sizes = {name: sample_size.for_rate(*its, asked.width) for name, its in rates.items()}

    def at_prevalence(chances: Any) -> Any:
        odds = chances * prevalence / own
        return odds / (odds + (1 - chances) * (1 - prevalence) / (1 - own))

    risks = weights = None
    if (column := f"probability_{positive}") in asked.samples:
        risks = at_prevalence(asked.samples[column].to_numpy(float))
        weights = prevalence_weights(1 * asked.samples["truth"].isin([positive, f"'{positive}"]).to_numpy(), prevalence)
        cut_off = at_prevalence(asked.results["threshold"]["cut_off"])
        sizes["net benefit"] = sample_size.for_net_benefit(
            sensitivity, specificity, prevalence, cut_off, asked.calibration_width
        )
    sizes |= sample_size.for_classes(auc, prevalence, risks, weights, asked.width, asked.calibration_width)
    needs = _needs(sizes, asked, {"sensitivity": sensitivity, "specificity": specificity, "AUC": auc})
    for name, aim in asked.aims.items():
        rate, share = rates[name]
        needs.append(Need(name, sample_size.to_show_aim(rate, aim, share), rate, aim=aim))
    return Sizes(needs, f"with {positive}", float(prevalence))


def for_survival(asked: Planning) -> Sizes:
    follow_up = Survival(asked.samples["time"].to_numpy(float), asked.samples["event"].to_numpy(bool))
    usual = [area["time"] for area in asked.figures["auc_at"]] or [float(np.median(follow_up.times))]
    time, risks = asked.time or max(usual), asked.samples[["risk"]].to_numpy(float)
    if not follow_up.times[follow_up.events].min(initial=np.inf) <= time <= follow_up.times.max():
        raise Mistake(
            f"The time {time:g} is before the first event or after the end of follow-up.", "Give another `--at`."
        )
    if (slope := fit_cox(risks, follow_up)[0]) <= 0:
        raise Mistake("The model's risks order survival no better than chance, so there is nothing to validate.")
    event_times, hazards = baseline_hazard(slope * risks[:, 0], follow_up)
    chances = -np.expm1(-hazards[event_times <= time][-1] * np.exp(slope * risks[:, 0]))
    random = np.random.default_rng(asked.results["provenance"]["seed"])
    sizes, share = sample_size.for_survival(time, chances, follow_up, random, asked.width, asked.calibration_width)
    when = f"{time:g} {unit}" if (unit := asked.results.get("unit")) else f"time {time:g}"
    return Sizes(
        _needs(sizes, asked, {"concordance": asked.figures["concordance"]}), f"with an event seen by {when}", share
    )


def for_numbers(asked: Planning) -> Sizes:
    if (r2 := asked.figures["r2"] or 0) <= 0:
        raise Mistake("The model predicts no better than the mean, so there is nothing to validate.")
    sizes = sample_size.for_numbers(r2, asked.width, asked.calibration_width)
    fixed = Need("residual variance", sizes.pop("residual variance"))
    return Sizes([*_needs(sizes, asked, {"R\N{SUPERSCRIPT TWO}": r2}), fixed])
