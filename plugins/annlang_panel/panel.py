"""The `panel` word."""

from dataclasses import dataclass

from annlang.plugin import Context, Mistake, Selection, Selector, counted, option
from annlang.plugin.scales import is_logged
from annlang_panel.alone import SearchAlone
from annlang_panel.evidence import gene_statistics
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
    with_: tuple[str, ...] = option((), help='Genes that must be among them, by name or in a "file".')
    without: tuple[str, ...] = option((), help="Genes that must not, such as those that have no working primer.")

    @property
    def required(self) -> tuple[str, ...]:
        return self.with_

    @property
    def excluded(self) -> tuple[str, ...]:
        return self.without

    @property
    def stands_alone(self) -> bool:
        return self.alone

    def methods(self) -> str:
        chosen = (
            "Genes were chosen one at a time, each for what it added to a ridge-penalised linear model, until the "
            f"panel held {counted(self.keep, 'gene')}."
        )
        centred = " Each sample was centred on a weighted mean of these genes alone, and the search allowed for that."
        return chosen + centred if self.alone else chosen

    def select(self, context: Context) -> Selection:
        if (count := len(context.required)) > self.keep:
            raise Mistake(f"`with` names {count:,} genes, and the panel holds {self.keep:,}.", "Keep more genes.")
        if self.alone and not context.drift:  # an aligner that gives a drift has seen to the samples' levels
            return self._select_alone(context)
        search = context.shared("panel", lambda: Search(gene_statistics(context), context.required))
        genes = search.best(self.keep)
        objection = _too_few() if context.drift is not None and len(genes) < 2 else None
        return Selection(genes, len(genes), "", objection, substitutes=lambda: search.substitutes(genes))

    def _select_alone(self, context: Context) -> Selection:
        search = context.shared("panel alone", lambda: SearchAlone(context))
        genes, objection = search.best(self.keep), None
        if len(genes) < 2:
            objection = _too_few()
        elif not is_logged(context.matrix, context.scale, "`panel … alone`"):
            objection = Mistake(
                "`panel … alone` needs log or Ct values, and these are not logged.",
                "Put `log2` before it, or `log2 plus 1` for counts.",
            )
        return Selection(
            genes,
            len(genes),
            "",
            objection,
            search.transform(genes),
            lambda: search.substitutes(genes),
            search.transform,
        )


def _too_few() -> Mistake:
    return Mistake(
        "A panel that stands alone needs at least 2 genes, as it compares them with each other.",
        "Keep more genes, or leave out `alone` and `align`.",
    )
