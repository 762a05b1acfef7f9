"""The `panel` word."""

from dataclasses import dataclass

from annlang.plugin import Classes, Context, Mistake, Selection, Selector, counted, option
from annlang_panel.alone import SearchAlone
from annlang_panel.clues import gather_clues
from annlang_panel.levels import level_adds
from annlang_panel.search import Search


@dataclass(frozen=True)
class Panel(Selector):
    """Keep the N genes that predict the target best together.

    Genes are added one at a time, each for what it adds to the covariates and the genes before it. It needs no earlier
    stage. Give it log values and leave out `scale`: for classes it prefers genes with large changes, which hold up
    better in new samples. The recommended recipe is `panel 20; backend discriminant; roundrobin 5 x4`, with `cox` for
    survival and `ridge` for numbers. To compare sizes, use `curve genes`.
    """

    word = "panel"
    targets = ("classes", "number", "survival")

    keep: int = option(positional=True, least=1, help="The number of genes; all stay if there are no more than this.")
    alone: bool = option(
        False,
        help="The panel normalises itself, so only its genes need measuring. Give it log or Ct values, not normalised.",
    )

    @property
    def stands_alone(self) -> bool:
        return self.alone

    def methods(self) -> str:
        chosen = (
            "Genes were chosen one at a time, each for what it added to a ridge-penalised linear model, until the "
            f"panel held {counted(self.keep, 'gene')}."
        )
        centred = " Each sample was centred on a weighted mean of these genes alone, and the search allowed for that."
        return chosen + centred * self.alone

    def select(self, context: Context) -> Selection:
        given = context.matrix, context.target or Classes(context.labels, context.classes)
        others = context.covariates, context.cohorts
        if not self.alone:
            genes = context.shared("panel", lambda: Search(gather_clues(*given, *others))).best(self.keep)
            return Selection(genes, len(genes))
        search = context.shared("panel alone", lambda: SearchAlone(*given, *others))
        genes = search.best(self.keep)
        objection = None
        if len(genes) < 2:
            objection = Mistake(
                "A panel that stands alone needs at least 2 genes, as it compares them with each other.",
                "Keep more genes, or leave out `alone`.",
            )
        elif not context.shared("panel alone: logs", lambda: level_adds(context.matrix)):
            objection = Mistake(
                "`panel … alone` needs log or Ct values, and these do not look like either.",
                "Put `log2` before it, or `log2 plus 1` for counts.",
            )
        return Selection(genes, len(genes), objection=objection, transform=search.transform(genes))
