"""The panel gene by gene: values, influence on each sample, and how often each was selected."""

import numpy as np
from matplotlib import colormaps
from matplotlib.ticker import EngFormatter

from annlang.output.report.clustering import sample_names
from annlang.output.report.sheet import MARGIN, Sheet, dots, in_percent
from annlang.output.report.style import GREY, INK, NARROW, SIZE, SMALL, WIDE, fitted, widest
from annlang.output.report.subject import Subject, thinned
from annlang.plugin import counted

_MOST_STRIPS = 6
_GENES_PROFILED, _SAMPLES_PROFILED = 30, 80
_INFLUENCE_BUDGET = 1e9  # samples x models x genes x classes: a fraction of a second


def gene_values(subject: Subject) -> Sheet | None:
    if (count := len(subject.genes)) > _MOST_STRIPS:
        return None
    sheet = Sheet("The panel's values by class", WIDE if count > 1 or len(subject.classes) > 10 else NARROW)
    jitter = np.random.default_rng(0).uniform(-0.27, 0.27, len(subject.rows))
    size = float(np.clip(40 / np.sqrt(len(jitter)), 2, 4))
    for gene, axes in enumerate(sheet.grid(subject.genes["gene"].tolist(), 1.7, "Class", "Prepared value")):
        values = subject.values[:, gene]
        for label, colour in enumerate(subject.colours):
            for held_out in np.unique(subject.held_out):
                rows = (subject.labels == label) & (subject.held_out == held_out)
                axes.plot(label + jitter[rows], values[rows], **dots(colour, hollow=held_out, size=size))
        places = np.arange(len(subject.classes))
        medians = [np.nanmedian(values[(subject.labels == label) & ~subject.held_out]) for label in places]
        axes.hlines(medians, places - 0.36, places + 0.36, color=INK, linewidth=0.9, zorder=3)
        axes.set_xlim(-0.6, len(places) - 0.4)
        axes.set_xticks([])
        axes.xaxis.set_label_coords(0.5, -0.04)
        if not 0.01 < np.nanmax(np.abs(values)) < 1e4:
            axes.yaxis.set_major_formatter(EngFormatter(sep=""))
    sheet.bottom -= 0.15  # there are no tick labels
    held_out_key = [("Held out (open)", dots(GREY, hollow=True))] if subject.held_out.any() else []
    sheet.legend(subject.class_keys + held_out_key)
    sheet.caption = (
        "Each point is a sample, after the study's preparation steps; a bar is the median of the class's training "
        "samples." + subject.caution(count)
    )
    return sheet


def influence(subject: Subject) -> Sheet | None:
    stage = subject.stage
    if "influence" not in stage.backend.offers or stage.lesson.values.shape[1] < 2:
        return None
    affordable = int(
        _INFLUENCE_BUDGET / (max(len(stage.train), 25) * stage.lesson.values.shape[1] * len(subject.classes))
    )
    if affordable < len(subject.classes):
        return None
    samples = thinned(stage.lesson.task.classes.labels, min(affordable, _SAMPLES_PROFILED))
    profiles = stage.influence(samples).max(axis=1)
    shares = profiles[:, subject.columns[:_GENES_PROFILED]] / np.maximum(profiles.max(axis=1, keepdims=True), 1e-30)
    count, pitch = shares.shape[1], 0.105

    sheet = Sheet("Each gene's influence on each sample")
    names = [fitted(name, 1.2, SMALL) for name in subject.genes["gene"][:count]]
    left = MARGIN + max(widest(names, SMALL), 0.3) + 0.05
    width, colours = WIDE - MARGIN - left, colormaps["Purples"]
    sheet.cells(left, MARGIN, width, 0.09, subject.class_cells(stage.lesson.task.classes.labels[samples])[None])
    sheet.text(left - 0.05, MARGIN + 0.045, "Class", SMALL, ha="right", color=GREY)
    sheet.cells(left, 0.2, width, count * pitch, colours(shares.T, bytes=True))
    for row, name in enumerate(names):
        sheet.text(left - 0.05, 0.2 + (row + 0.5) * pitch, name, SMALL, ha="right")
    sample_names(sheet, subject, subject.roster.training[samples], left, width)
    sheet.scale(left, colours, ["0%", "50%", "100%"], "Share of the sample's largest influence")
    sheet.legend(subject.class_keys, left)
    some = f"{len(samples):,} of " if len(samples) < len(stage.lesson.task.classes.labels) else ""
    sheet.caption = (
        "A column is one sample's profile: how far its vote moves when one gene's input is lowered by 15%, in the "
        f"models of the last stage that did not train on it. Rows are {subject.which_genes(count)}, and columns "
        f"{some}the {len(stage.lesson.task.classes.labels):,} training samples." + subject.caution(count)
    )
    return sheet


def selection_frequency(subject: Subject) -> Sheet | None:
    outer = subject.results.evidence.outer
    if outer is None or not subject.selected:
        return None
    genes = subject.genes
    sheet = Sheet("How often each gene was selected", WIDE if len(genes) > 20 else NARROW)
    left, width = 0.58, sheet.width - 0.58 - MARGIN
    axes = sheet.axes(left, 0.12, width, 1.4, y="Outer folds that chose it")
    slots = max(len(genes), 5)
    colours, pitch = [subject.colour_of[name] for name in genes["class"]], width / slots
    axes.vlines(np.arange(len(genes)), 0, genes["frequency"], colors=colours, linewidth=min(pitch * 72 * 0.75, 20))
    axes.set(xlim=(-0.5, slots - 0.5), ylim=(0, 1))
    axes.spines["bottom"].set_visible(True)
    in_percent(axes.yaxis)
    size = min(SIZE, pitch * 68)
    for position, name in enumerate(genes["gene"]):
        sheet.upright(left + (position + 0.5) * pitch, 1.57, fitted(name, 1.0, size), size)
    sheet.bottom += 0.1
    sheet.text(left + width / 2, sheet.bottom, "Gene, in order of rank", ha="center")
    sheet.bottom += 0.05
    sheet.legend(key for key in subject.class_keys if key[0] in set(genes["class"]))

    panel, folds = subject.results.panel, outer.outcomes
    others = len(np.unique(np.concatenate([fold.panel for fold in folds]))) - int((panel["frequency"] > 0).sum())
    stability = subject.summary.panel.stability
    sheet.caption = (
        f"Each of the {len(folds):,} outer folds selected its own genes. Bars are {subject.which_genes(len(genes))}, "
        f"coloured by the class in which each is highest. Every fold chose {(panel['frequency'] == 1).sum():,} of the "
        f"panel, and some fold chose {counted(others, 'gene')} outside it."
        + ("" if stability is None else f" The stability is {stability:.2f} (1 for identical panels, 0 for random).")
    )
    return sheet
