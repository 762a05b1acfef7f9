"""The `panel` word."""

from dataclasses import dataclass

from annlang.plugin import Classes, Context, Selection, Selector, counted, option
from annlang_panel.clues import gather_clues
from annlang_panel.search import Search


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
    targets = ("classes", "number", "survival")

    keep: int = option(positional=True, least=1, help="The number of genes; all stay if there are no more than this.")

    def methods(self) -> str:
        return (
            "Genes were chosen one at a time for a ridge-penalised linear discriminant, each to part the most confused "
            f"classes further, until the panel held {counted(self.keep, 'gene')}."
        )

    def select(self, context: Context) -> Selection:
        target = context.target or Classes(context.labels, context.classes)
        search = context.shared(
            "panel", lambda: Search(gather_clues(context.matrix, target, context.covariates, context.cohorts))
        )
        genes = search.best(self.keep)
        return Selection(genes, len(genes))
