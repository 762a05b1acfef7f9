"""A qPCR instrument's table of results, with a row for each well. Several plates are one dataset."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from annlang.plugin import Dataset, Mistake, Row, counted, listing
from annlang.reading.columns import folded, spelt
from annlang.reading.header import Header, split
from annlang.reading.layout import file_stem
from annlang.reading.long_table import Key, mean_of_rows
from annlang.reading.names import CLASS, ReadHints, plain
from annlang.reading.numbers import MISSING, UNDETECTED, Notation, find_notation
from annlang.reading.parsing import not_a_number, text_rows
from annlang.reading.vendors import CT, marked_rows

WIDEST_SPREAD = 0.5  # cycles; replicates with a larger standard deviation disagree, as for QuantStudio's flag HIGHSD
_LAST_CYCLE = 60  # a larger number, such as 999, is a code for no Ct; so are 0 and -1
# The headings of each part, the best first.
_SAMPLE = ("sample(name|id)?", "(specimen|patient)(name|id)?", "name")
_TARGET = ("(target|gene|detector|assay)(name|id)?",)
_VALUE = (CT, f"(mean)?{CT}(mean|value)?")
_CONTROL_NAME = re.compile(r"(ntc|nrt|no[ _-]?rt|h2o|water|blank)([ _-]?\d+)?", re.IGNORECASE)
_ABOUT_WELLS = re.compile(
    rf"well.*|pos(ition)?|omit|inc(lude)?|task|content|call|.*{CT}(mean|sd|stddev|conf.*|error)?|rq.*"
)
_ABOUT_SAMPLES = re.compile(r"bio(logical)?(set|group)(name)?|conditionname")
_LEFT_OUT = {
    "marked": "marked as controls, omitted or failed",
    "nameless": "without a sample or a target",
    "spare": "flagged as doubtful beside a sound replicate",
}


class _Plate(NamedTuple):
    wells: Any  # a DataFrame of sample, gene, ct, where and state: amplified, undetected, doubtful, blank or left out
    notes: Any  # a DataFrame of the columns that may describe the samples
    measure: str
    names_targets: bool
    remarks: list[str]


def plates_dataset(headers: Sequence[Header], hints: ReadHints) -> Dataset:
    """A sample's value for a gene is the mean Ct of its sound wells."""
    import pandas as pd

    place, plates = headers[0].source.place, [_plate(header, hints) for header in headers]
    if hints.options.rows:
        raise Mistake(f"{place} has a row for each well.", "Remove `rows`.")
    wells = pd.concat([plate.wells for plate in plates], ignore_index=True)
    notes = pd.concat([plate.notes for plate in plates], ignore_index=True).fillna("")
    present = set(map(folded, [*wells["sample"].unique(), *wells["gene"].unique(), *notes]))
    if unknown := [name for name in hints.options.ignore if folded(name) not in present]:
        raise Mistake(f"{place} has no sample, target or column `{unknown[0]}` to ignore.", "Check the spelling.")
    if hints.ignored:
        wells = wells[~wells[["sample", "gene"]].map(folded).isin(hints.ignored).any(axis=1)].copy()

    is_sound = wells["state"].isin(["amplified", "undetected"])
    has_sound_replicate = is_sound.groupby([wells["sample"], wells["gene"]]).transform("any")
    wells.loc[(wells["state"] == "doubtful") & has_sound_replicate, "state"] = "spare"
    remarks = list(dict.fromkeys(remark for plate in plates for remark in plate.remarks))
    counts = wells["state"].value_counts()
    if left_out := [f"{counts[state]:,} {why}" for state, why in _LEFT_OUT.items() if state in counts]:
        remarks.append(f"Wells left out: {'; '.join(left_out)}.")
    wells = wells[~wells["state"].isin(list(_LEFT_OUT))]
    if wells.empty:
        raise Mistake(f"{place} has no well with a sample's name and a target.", "Name them, and export it again.")

    samples, genes = Key.of("", wells["sample"].to_numpy()), Key.of("", wells["gene"].to_numpy())
    matrix, said = _means(wells, samples, genes, hints.options.undetected, all(x.names_targets for x in plates), place)
    about = samples.constant({name: cells.to_numpy() for name, cells in notes.loc[wells.index].items()})
    about = {name: cells for name, cells in about.items() if len(set(cells)) > 1 or folded(name) in hints.annotations}
    measure = plates[0].measure
    return Dataset(
        matrix,
        samples.ids,
        genes.ids,
        {name: cells for name, cells in about.items() if folded(name) not in hints.ignored},
        remarks=(f"Each value is the mean `{measure}` of a sample's wells.", *remarks, *said),
        read_as=hints.options,
        scale="ct" if re.search(CT, plain(measure)) else None,
    )


def _means(
    wells: Any, samples: Key, genes: Key, limit: float | None, names_targets: bool, place: str
) -> tuple[np.ndarray, list[str]]:
    """Where no replicate amplified, the value is the limit. Where only some did, it is the mean of those."""
    cycles, is_undetected = wells["ct"].to_numpy(), (wells["state"] == "undetected").to_numpy()
    means, amplified = mean_of_rows(cycles, samples, genes, place)
    squares, _ = mean_of_rows((cycles - means[samples.codes, genes.codes]) ** 2, samples, genes, place)
    _, undetected = mean_of_rows(np.where(is_undetected, 0, np.nan), samples, genes, place)
    absent = (undetected > 0) & (amplified == 0)
    scattered = squares * amplified / np.maximum(amplified - 1, 1) > WIDEST_SPREAD**2

    def listed(text: str, marks: np.ndarray) -> list[str]:
        pairs = [f"{genes.ids[gene]} in {samples.ids[sample]}" for sample, gene in np.argwhere(marks)]
        return [f"{text} ({len(pairs):,}): {listing(pairs, 6)}."] if pairs else []

    if absent.any() and limit is None:
        first = wells[is_undetected & absent[samples.codes, genes.codes]].iloc[0]
        raise Mistake(
            f"{first['where']}: {first['gene']} was not detected in {first['sample']}, so it has no Ct "
            f"({counted(int(absent.sum()), 'value')} in all).",
            "Give the Ct that stands for that, usually the number of cycles: `undetected 40` or `--undetected 40`.",
        )
    if not names_targets and scattered.sum() > (amplified > 1).sum() / 2:
        message = f"{place} names no target, and wells of one sample differ as those of different genes would."
        raise Mistake(message, "Add a column `Target`, or export each gene's wells to a file of the gene's name.")
    means[absent] = limit
    return means, [
        *listed(f"Not detected, so read as {limit or 0:g}", absent),
        *listed(f"Replicates disagree, with a standard deviation above {WIDEST_SPREAD} cycles", scattered),
        *listed("Replicates disagree, as only some amplified; those are used", (undetected > 0) & (amplified > 0)),
        *listed("Without a sound well, so missing", undetected + amplified == 0),
    ]


def _plate(header: Header, hints: ReadHints) -> _Plate:
    import pandas as pd

    source, vendor, options = header.source, header.vendor, hints.options
    assert vendor is not None
    rows, remarks = text_rows(header, takewhile(lambda row: not _ends_the_table(row, header), header.rows()))
    columns = {name: [cells[place] for _, cells in rows] for place, name in enumerate(header.names) if name}

    def find(typed: str | None, patterns: Sequence[str]) -> str:
        found = (name for pattern in patterns for name in columns if re.fullmatch(pattern, plain(name)))
        return spelt(typed, columns, f"{source.place} has") if typed else next(found, "")

    measure, sample, target = find(options.measure, _VALUE), find(hints.sample_id, _SAMPLE), find(options.id, _TARGET)
    if not any(columns.get(target, ())):
        target = ""
        remarks.append(f"{source.place} names no target, so its gene is called {file_stem(header)}.")
    wells = pd.DataFrame({"where": [source.where(number) for number, _ in rows]}, dtype=object)
    wells["sample"], wells["gene"] = columns.get(sample, file_stem(header)), columns.get(target, file_stem(header))
    cells = np.array(columns[measure], object)
    cycles = (find_notation([columns[measure][:5000]], source.table.separator, source.place) or Notation()).numbers(
        columns[measure]
    )

    state = np.full(len(rows), "amplified", object)  # each later finding overrules the earlier ones
    state[list(marked_rows(vendor.doubtful, columns))] = "doubtful"
    if re.fullmatch(_VALUE[1], plain(measure)) and np.sum(cycles < 0) <= np.sum(cycles == -1):
        state[~((cycles > 0) & (cycles <= _LAST_CYCLE))] = "undetected"
        state[list(marked_rows(vendor.undetected, columns))] = "undetected"
        if vendor.by_hand and options.undetected is None:
            state[(cells == "") | (cells == "NA")] = "blank"
    else:  # such as delta Ct values, which may be 0 or less
        state[np.isnan(cycles)] = "blank"
        state[[bool(UNDETECTED.fullmatch(cell)) for cell in cells]] = "undetected"
    state[cycles == options.missing] = "blank"
    state[list(marked_rows(vendor.leave_out, columns))] = "marked"
    state[[bool(_CONTROL_NAME.fullmatch(name)) for name in wells["sample"]]] = "marked"
    state[((wells["sample"] == "") | (wells["gene"] == "")).to_numpy() & (state != "marked")] = "nameless"
    for row in np.flatnonzero(np.isnan(cycles) & ~np.isin(state, list(_LEFT_OUT))):
        if cells[row].casefold() not in MISSING and not UNDETECTED.fullmatch(cells[row]):
            raise not_a_number(f"{wells['where'][row]}, column `{measure}`", cells[row])
    wells["state"], wells["ct"] = state, np.where(np.isin(state, ["amplified", "doubtful"]), cycles, np.nan)

    others = [name for name in columns if name not in (sample, target, measure)]
    if vendor.by_hand:
        described = [name for name in others if not _ABOUT_WELLS.fullmatch(plain(name))]
    else:
        described = [
            x for x in others if _ABOUT_SAMPLES.fullmatch(plain(x)) or x in CLASS or folded(x) in hints.annotations
        ]
    notes = pd.DataFrame({"plate": [file_stem(header)] * len(rows)} | {name: columns[name] for name in described})
    return _Plate(wells, notes, measure, bool(target), remarks)


def _ends_the_table(row: Row, header: Header) -> bool:
    """A section follows the results, or a footer such as `Analysis Type = Singleplex`."""
    first, *_ = split(row[1], header.source.table.separator) or [""]
    return bool(re.fullmatch(r"\[.*\]|Analysis Type.*|Endogenous Control.*", first))
