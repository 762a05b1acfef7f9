"""Whether a test reaches the study's `aim`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from annlang.blocks import Answer, Block, Cell, Heading, Method, Row, Table, estimated, identifier, number
from annlang.blocks.wording import PARTLY, and_list, capitalised, sentences, with_interval
from annlang.stats.estimates import Estimate
from annlang.targets.evaluation import ADAPTED, Evaluation
from annlang.targets.outcome import Outcome

MET, MISSED, UNPROVEN = "met", "missed", "unproven"
_UNSETTLED = "Not yet proven"


def _verdict(aims: Mapping[str, float], rates: Mapping[str, Estimate | None]) -> str:
    """Every aim must be met, so no allowance for testing two is needed (an intersection-union test)."""
    intervals = {name: rate.interval if (rate := rates[name]) else (0, 1) for name in aims}
    if any(intervals[name][1] < aim for name, aim in aims.items()):
        return MISSED
    return MET if all(intervals[name][0] >= aim for name, aim in aims.items()) else UNPROVEN


def facts(outcome: Outcome, evaluation: Evaluation) -> dict[str, Any] | None:
    if (aim := evaluation.reporting.aim) is None:
        return None
    rates = outcome.rates(evaluation)
    return {
        "verdict": _verdict(aim.rates, rates),
        **{name: {"aim": wanted, **(vars(rates[name]) if rates[name] else {})} for name, wanted in aim.rates.items()},
        "by_cohort": {one.name: _verdict(aim.rates, outcome.rates(one)) for one in evaluation.by_cohort},
    }


def blocks(outcome: Outcome, evaluations: Sequence[Evaluation]) -> Iterator[Block]:
    if not evaluations or (aim := evaluations[0].reporting.aim) is None:
        return
    rates = {part: outcome.rates(part) for one in evaluations for part in (one, *one.by_cohort)}
    verdicts = {part: _verdict(aim.rates, its) for part, its in rates.items()}
    overall = {verdicts[one] for one in evaluations}
    if is_missed := MISSED in verdicts.values():
        short = PARTLY if MET in overall else "No" if MISSED in overall else "Missed in a cohort"
    else:
        short = "Yes" if overall == {MET} else _UNSETTLED
    wanted = and_list([f"a {name} of at least {100 * share:g}%" for name, share in aim.rates.items()])
    texts = [
        f"The aim was {wanted}. It counted as met only where each 95% interval lay wholly at or above it, "
        "and as missed where one lay wholly below."
    ]
    for one in evaluations:
        cells = {name: estimated(rates[one][name], ".1%") for name in aim.rates}
        found = [f"the {name} was {with_interval(cell.value, cell.interval)}" for name, cell in cells.items()]
        texts.append(f"In {one.place}, {and_list(found)}, so the aim is {verdicts[one]}.")
        for kind in (MET, MISSED, UNPROVEN):
            if names := [cohort.name for cohort in one.by_cohort if verdicts[cohort] == kind]:
                texts.append(f"It is {kind} in {and_list(names)}.")
        if predictions := one.variants.get(ADAPTED):
            adapted = replace(one.of(predictions), name=f"{one.name}, after adapt")
            rates[adapted] = outcome.rates(adapted)
            verdicts[adapted] = _verdict(aim.rates, rates[adapted])
            texts.append(f"After `annlang adapt`, it would be {verdicts[adapted]}.")
    yield Heading("Aim")
    advice = "`annlang size` says whether more patients could settle it, and how many." if short == _UNSETTLED else ""
    yield Answer("Does it meet the aim?", short, sentences(*texts, advice), warns=is_missed)
    yield Method(sentences(*texts))
    rows: list[Row] = [
        {
            "Tested in": identifier(part.name),
            "Verdict": Cell(verdicts[part], warns=verdicts[part] == MISSED),
            "Samples": number(len(part)),
            **{capitalised(name): estimated(rate, ".1%") for name, rate in its.items()},
        }
        for part, its in rates.items()
    ]
    yield Table("aim", f"The aim was {wanted}. The intervals are 95%.", rows, saved=True)
