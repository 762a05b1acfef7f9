"""Link functions: how a formula's score becomes an answer, in formula.csv, in words and in a spreadsheet."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from annlang.plugin import Floats
from annlang.plugin.voting import softmax
from annlang.targets.survival import RISK_GROUPS, RiskRule

MINUS, TIMES = "\N{MINUS SIGN}", "\N{MULTIPLICATION SIGN}"
Constant = tuple[str, str]  # a row of formula.csv, by its kind and name


@dataclass(frozen=True)
class Link:
    """The identity: the score is the answer."""

    name: str  # what the score stands for
    calls: Sequence[str] = ()
    has_level: bool = True  # False if the score only ranks one laboratory's samples

    def constants(self) -> dict[Constant, float]:
        return {}

    def text(self) -> str:
        if not self.has_level:
            return "The score only ranks this laboratory's samples, as none of known outcome has given it a level."
        return f"The score is the predicted {self.name}."

    def example(self, scores: Floats) -> str:
        return f"the score is {scores[0]:.3f}"

    def cells(self, scores: Sequence[str], constants: Mapping[Constant, str], calls: Sequence[str]) -> dict[str, str]:
        """Each result's spreadsheet formula, from the addresses of the scores, the constants and the calls' names."""
        return {self.name: scores[0]}


@dataclass(frozen=True, kw_only=True)
class Logistic(Link):
    chance: str  # "probability of" or "vote for"
    cut_off: float

    def constants(self) -> dict[Constant, float]:
        return {("cut_off", self.name): self.cut_off}

    def text(self) -> str:
        chance = f"{self.chance.capitalize()} {self.name} = 1 / (1 + exp({MINUS}score))"
        return f"{chance}, and the call is {self.name} above {self.cut_off:.4g}."

    def example(self, scores: Floats) -> str:
        chance = softmax(np.append(0, scores))[1]
        call = self.calls[int(chance > self.cut_off)]
        return f"{super().example(scores)}, the {self.chance} {self.name} is {chance:.3f}, and the call is {call}"

    def cells(self, scores: Sequence[str], constants: Mapping[Constant, str], calls: Sequence[str]) -> dict[str, str]:
        chance = f"(1+TANH({scores[0]}/2))/2"  # the logistic function, which cannot overflow so
        cut_off = constants["cut_off", self.name]
        call = f"IF({chance}>{cut_off},{calls[1]},{calls[0]})"
        return {"Call": call, f"{self.chance.capitalize()} {self.name}": chance, "Cut-off": cut_off, "Score": scores[0]}


@dataclass(frozen=True, kw_only=True)
class Softmax(Link):
    chance: str

    def text(self) -> str:
        figure = self.chance.split()[0]
        return f"A class's {figure} is exp(its score) over the sum of that for all classes, and the highest is called."

    def example(self, scores: Floats) -> str:
        return f"the call is {self.calls[int(scores.argmax())]}, at {softmax(scores).max():.3f}"

    def cells(self, scores: Sequence[str], constants: Mapping[Constant, str], calls: Sequence[str]) -> dict[str, str]:
        span = f"{scores[0]}:{scores[-1].partition('!')[2]}"
        chances = {
            f"{self.chance.capitalize()} {name}": f"EXP({score}-MAX({span}))/SUMPRODUCT(EXP({span}-MAX({span})))"
            for name, score in zip(self.calls, scores, strict=True)
        }
        return {"Call": f"CHOOSE(MATCH(MAX({span}),{span},0),{','.join(calls)})", **chances}


@dataclass(frozen=True, kw_only=True)
class ProportionalHazards(Link):
    calls: Sequence[str] = RISK_GROUPS
    rule: RiskRule
    unit: str  # of the times, after a space; or ""

    @property
    def _baseline(self) -> dict[str, float]:
        return {
            f"{time:g}": hazard for time, hazard in zip(self.rule.at, self.rule.baseline(self.rule.at), strict=True)
        }

    def constants(self) -> dict[Constant, float]:
        hazards = {("baseline_hazard", time): hazard for time, hazard in self._baseline.items()}
        return {("cut_off", "high"): self.rule.cut, ("hazard_slope", ""): self.rule.slope, **hazards}

    def text(self) -> str:
        text = f"The score is the risk, which is high above {self.rule.cut:.4g}."
        if baseline := ", ".join(f"{hazard:.4g} at {time}{self.unit}" for time, hazard in self._baseline.items()):
            survival = f"exp({MINUS}H {TIMES} exp({self.rule.slope:.4g} {TIMES} score))"
            text += f"\nSurvival is {survival}, where H is {baseline}."
        return text

    def example(self, scores: Floats) -> str:
        return f"{super().example(scores)}, and the risk is {self.calls[int(scores[0] > self.rule.cut)]}"

    def cells(self, scores: Sequence[str], constants: Mapping[Constant, str], calls: Sequence[str]) -> dict[str, str]:
        ratio = f"EXP({constants['hazard_slope', '']}*{scores[0]})"
        survival = {
            f"Survival at {time}{self.unit}": f"EXP(-{constants['baseline_hazard', time]}*{ratio})"
            for time in self._baseline
        }
        group = f"IF({scores[0]}>{constants['cut_off', 'high']},{calls[1]},{calls[0]})"
        return {"Risk group": group, "Risk": scores[0], **survival}
