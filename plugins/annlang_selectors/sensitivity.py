from dataclasses import dataclass

import numpy as np

from annlang.plugin import Context, Selection, Selector, option


@dataclass(frozen=True)
class Sensitivity(Selector):
    """Keep the genes that the last stage's outputs depend on most (Khan et al. 2001).

    A gene's sensitivity is the mean absolute derivative of the outputs with respect to it, over samples, outputs and
    models. A list such as `keep 6, 12, 24, 48, 96, 192` is the paper's gene ladder.
    """

    word = "sensitivity"
    needs = "sensitivity"
    keep: int = option(least=1, help="The number of genes left.")

    def select(self, context: Context) -> Selection:
        assert context.stage is not None
        return Selection(np.argsort(-context.stage.sensitivity, kind="stable"), self.keep)

    def methods(self) -> str:
        return (
            "Genes were ranked by the mean absolute derivative of the models' outputs with respect to each "
            f"(Khan et al. 2001), and the first {self.keep} were kept."
        )
