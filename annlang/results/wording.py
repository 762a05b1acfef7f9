"""Figures in words, the same in the terminal, the methods paragraph and the report."""

from annlang.plugin import counted, listing
from annlang.results.figures import AddedValue, Cutting, Interval, Outlook, Summary, Suspect, UnseenFigures
from annlang.targets import MEASURES, Figures
from annlang.targets.classes import ClassFigures
from annlang.targets.numbers import NumberFigures


def percent(share: float | None) -> str:
    return "n/a" if share is None else f"{share:.1%}"


def count_of(share: float, total: int) -> str:
    """As in "2 of 83". With repeats, the count is a mean."""
    return f"{round(share * total, 1):,g} of {total:,}"


def interval(bounds: Interval | None, form: str = ".1%") -> str:
    return "n/a" if bounds is None else f"{bounds[0]:{form}} to {bounds[1]:{form}}"


def p_text(p: float) -> str:
    return "p < 0.0001" if p < 1e-4 else f"p = {p:.2g}"


def outer_loop(summary: Summary) -> str:
    """As in "stratified 10-fold cross-validation, repeated 3 times"."""
    validation = summary.validation
    assert validation is not None
    if validation.scheme == "by":
        return f"cross-validation that left out one {validation.by} at a time ({validation.folds} folds)"
    if validation.scheme == "loo":
        return f"leave-one-{'group-' if summary.data.groups else ''}out cross-validation"
    repeats = f", repeated {counted(validation.repeats, 'time')}" if validation.repeats > 1 else ""
    return f"stratified {validation.folds}-fold cross-validation{repeats}"


def headline_value(target: str, figures: Figures, samples: int) -> str:
    """As in "2.4% (2 of 83)" or "0.68"."""
    value = MEASURES[target].text(figures.value)
    return f"{value} ({count_of(figures.error, samples)})" if isinstance(figures, ClassFigures) else value


def headline_interval(target: str, figures: Figures) -> str:
    return interval(figures.interval, ".1%" if MEASURES[target].is_loss else ".2f")


def further_figures(figures: Figures) -> list[str]:
    """Phrases for what stands beside the headline's figure."""
    if isinstance(figures, ClassFigures):
        weighted = f" at a prevalence of {100 * figures.brier_prevalence:g}%" if figures.brier_prevalence else ""
        scores = {"AUC {:.2f}": figures.auc, "Brier score {:.3f}" + weighted: figures.brier}
        known = [phrase.format(score) for phrase, score in scores.items() if score is not None]
        return [f"balanced error {percent(figures.balanced_error)}", *known]
    if isinstance(figures, NumberFigures):
        bounds = interval(figures.mean_absolute_error_interval, ".3g")
        return [f"mean absolute error {figures.mean_absolute_error:.3g} ({bounds})"]
    areas = [f"{one.auc:.2f} at {one.time:g}" for one in figures.auc_at]
    return [counted(figures.events, "event"), *([f"time-dependent AUC {listing(areas)}"] if areas else [])]


def unseen_mistakes(unseen: UnseenFigures) -> str:
    """Each sample counts once."""
    assert unseen.mistakes is not None
    errors, hidden = unseen.mistakes.errors, unseen.mistakes.errors_withheld
    if not unseen.undiagnosed:
        return f"{errors:,} of {unseen.samples:,} wrong"
    return (
        f"of {unseen.samples:,}, {unseen.samples - unseen.undiagnosed - errors + hidden:,} right, {errors - hidden:,} "
        "wrong "
        f"and {unseen.undiagnosed:,} withheld" + (f" ({hidden:,} of those would have been wrong)" if hidden else "")
    )


def cutting_text(cutting: Cutting) -> str:
    return (
        f"sensitivity {percent(cutting.sensitivity)} (95% interval {interval(cutting.sensitivity_interval)}) and "
        f"specificity {percent(cutting.specificity)} ({interval(cutting.specificity_interval)}). At a prevalence of "
        f"{100 * cutting.prevalence:.3g}%, the positive predictive value is "
        f"{percent(cutting.positive_predictive_value)} and the negative {percent(cutting.negative_predictive_value)}"
    )


def outlook_text(outlook: Outlook, *, concordance: bool) -> str:
    phrases = [f"log-rank {p_text(outlook.log_rank.p)}" if outlook.log_rank else "no log-rank test"]
    if ratio := outlook.hazard_ratio:
        groups = " against ".join(reversed(outlook.groups))
        phrases.append(f"hazard ratio of {groups} {ratio.value:.3g} (95% interval {interval(ratio.interval, '.3g')})")
    if concordance and outlook.concordance is not None:
        phrases.append(f"concordance {outlook.concordance:.2f}")
    counts = [counted(outlook.samples, "patient"), counted(outlook.events, "event")]
    if early := outlook.censored_before_horizon:
        counts.append(f"{counted(early, 'sample')} censored before the horizon")
    return f"{', '.join(phrases)}; {', '.join(counts)}"


def added_value_text(added: AddedValue) -> str:
    return (
        f"{added.measure} {added.covariates_alone:.2f} with the covariates alone and {added.with_genes:.2f} with the "
        f"genes too, a difference of {added.difference:+.3f} (95% interval {interval(added.interval, '+.3f')}; "
        f"one-sided {p_text(added.p)})"
    )


def is_decided(summary: Summary) -> bool:
    """Whether the study has `calibrate` or `threshold`."""
    return bool(summary.threshold) or getattr(summary.headline, "brier", None) is not None


def plain_votes(summary: Summary) -> str:
    """A phrase for a figure that leaves out the study's `calibrate` and `threshold`, if it has any."""
    return ", on the votes before any calibration or cut-off" * is_decided(summary)


def confounding_text(mirrored: list[str]) -> str:
    columns = " or ".join(f"`{column}`" for column in mirrored)
    return f"The classes cannot be told apart from {columns}, which they mirror: the model may have learnt only that."


def suspect_names(suspects: list[Suspect]) -> list[str]:
    return [
        f"{one.sample} ({one.truth}, called {one.predicted}{', held out' * (one.set == 'holdout')})" for one in suspects
    ]
