"""The `panel` word."""

from dataclasses import dataclass

from annlang.plugin import Context, Selection, Selector, counted, option
from annlang_panel.search import gather_evidence, rank_genes


@dataclass(frozen=True)
class Panel(Selector):
    """Keep the N genes that tell the classes apart best together.

    Genes are added one at a time, each for what it adds to those before it, and the classes that are still confused
    count most. It needs no earlier stage. Give it log values and leave out `scale`: it prefers genes with large
    changes, which hold up better in new samples. The recommended recipe is
    `panel 20; backend discriminant; roundrobin 5 x4`; any other backend works too. A list, as in `panel 5, 10, 20`,
    tries each size, but tends to settle on the largest.
    """

    word = "panel"

    keep: int = option(positional=True, least=1, help="The number of genes; all stay if there are no more than this.")

    def methods(self) -> str:
        return (
            "Genes were chosen one at a time for a ridge-penalised linear discriminant, each to part the most confused "
            f"classes further, until the panel held {counted(self.keep, 'gene')}."
        )

    def select(self, context: Context) -> Selection:
        evidence = context.shared("panel", lambda: gather_evidence(context.matrix, context.labels, context.cohorts))
        ranking = rank_genes(evidence, self.keep)
        return Selection(ranking, min(self.keep, len(ranking)))
