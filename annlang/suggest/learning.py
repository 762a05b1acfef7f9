"""The panel, the models and what to ask of them."""

from collections.abc import Iterator

from annlang.plugin import Mistake, counted
from annlang.suggest.text import Advice
from annlang.suggest.wishes import Wishes

CURVE = (2, 5, 10, 20, 40)
USUAL_PANEL, SMALL_PANEL = 20, 10


def panel_size(available: int, wishes: Wishes) -> int:
    return wishes.genes or min(available, SMALL_PANEL if wishes.assay or wishes.survival else USUAL_PANEL)


def learning(available: int, wishes: Wishes, alone: bool) -> Iterator[Advice]:
    size = panel_size(available, wishes)
    if size > available:
        raise Mistake(f"A panel of {size:,} genes cannot be chosen from {available:,}.", "Lower `--genes`.")
    if alone and size < 2:
        raise Mistake("A panel that normalises itself needs at least 2 genes.", "Raise `--genes`, or drop `--assay`.")
    chosen = f"Choose the {counted(size, 'gene')} that work best together."
    if alone:
        yield Advice(f"{chosen} They normalise each other, so no other gene need be measured.", f"panel {size} alone")
    else:
        yield Advice(chosen, f"panel {size}")

    models, backend = (
        ("Cox models", "cox")
        if wishes.survival
        else ("regressions", "ridge")
        if wishes.number
        else ("discriminants", "discriminant")
    )
    yield Advice(f"Train a committee of {models}.", f"backend {backend}\nroundrobin 5 x4")
    if backend == "discriminant":
        yield Advice("Give probabilities, a formula and a calculator.", "calibrate", optional=not wishes.assay)
        yield Advice("To choose the cut-off between two classes:", "threshold sensitivity 90%", optional=True)
        yield Advice("To withhold a diagnosis where the vote is unclear:", "reject 95%", optional=True)
    if len(sizes := sorted({min(available, one) for one in (*CURVE, size)})) > 1:
        yield Advice("Show how other sizes of panel would do.", f"curve genes {', '.join(map(str, sizes))}")
    yield Advice("To see whether more samples would help:", "curve samples 25%, 50%, 75%", optional=True)
    yield Advice(
        "The result comes from repeating all of the above in outer folds, without the samples that test it. "
        "For a p-value from shuffled outcomes, at up to 100 times the running time:",
        "permute 99",
        optional=True,
    )
