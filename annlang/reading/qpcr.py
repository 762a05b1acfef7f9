"""A qPCR instrument's table of results, with a row for each well. Several plates are one dataset."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from annlang.plugin import Dataset, Floats, Mistake, counted, listing
from annlang.reading.columns import folded, spelt
from annlang.reading.header import Header, extent
from annlang.reading.long_table import Key, mean_of_rows
from annlang.reading.names import CLASS, ReadHints, plain
from annlang.reading.numbers import MISSING, UNDETECTED, Notation, find_notation
from annlang.reading.parsing import not_a_number, text_rows
from annlang.reading.vendors import CT, SAMPLE, TARGET, marked_rows

WIDEST_SPREAD = 0.5  # cycles; replicates with a larger standard deviation disagree, as for QuantStudio's flag HIGHSD
_LAST_CYCLE = 60  # a larger number, such as 999, is a code for no Ct; so are 0 and -1
_CONTROL_NAME = re.compile(
    r"(ntc|nrt|no[ _-]?(rt|template.*)|h2o|water|blank|(neg|pos)(ative|itive)?[ _]?(control|ctrl))([ _-]?\d+)?",
    re.IGNORECASE,
)
_ABOUT_WELLS = re.compile(rf"well.*|pos(ition)?|omit|task|content|call|rq.*|(d|delta|mean)*{CT}(mean|sd|conf.*)?")
_ABOUT_SAMPLES = re.compile(r"bio(logical)?(set|group)(name)?|conditionname")
_LEFT_OUT = {
    "marked": "marked as controls, omitted or failed",
    "nameless": "without a sample or a target",
    "spare": "flagged as doubtful beside a sound replicate",
}


def plates_dataset(headers: Sequence[Header], hints: ReadHints) -> Dataset:
    """A sample's value for a gene is the mean Ct of its sound wells."""
    import pandas as pd

    place = headers[0].source.place
    if hints.options.rows:
        raise Mistake(f"{place} has a row for each well.", "Remove `rows`.")
    plates, notes_of_plates, measures = zip(*(_plate(header, hints) for header in headers), strict=True)
    wells, notes = pd.concat(plates, ignore_index=True), pd.concat(notes_of_plates, ignore_index=True).fillna("")
    for key in ("sample", "gene"):  # names are typed anew for each plate, so their letter case does not count
        wells[key] = wells[key].groupby(wells[key].map(folded)).transform("first")
    hints.check_ignored([*wells["sample"].unique(), *wells["gene"].unique(), *notes], place)
    wells = wells[~wells[["sample", "gene"]].map(folded).isin(hints.ignored).any(axis=1)].copy()

    is_sound = wells["state"].isin(["amplified", "undetected"])
    has_sound_replicate = is_sound.groupby([wells["sample"], wells["gene"]]).transform("any")
    wells.loc[(wells["state"] == "doubtful") & has_sound_replicate, "state"] = "spare"
    counts, measure = wells["state"].value_counts(), measures[0]
    remarks = [f"Each value is the mean `{measure}` of a sample's wells."]
    if left_out := [f"{counts[state]:,} {why}" for state, why in _LEFT_OUT.items() if state in counts]:
        remarks.append(f"Wells left out: {'; '.join(left_out)}.")
    wells = wells[~wells["state"].isin(list(_LEFT_OUT))]
    if wells.empty:
        raise Mistake(f"{place} has no well with a sample's name and a target.", "Name them, and export it again.")

    samples, genes = Key.of("", wells["sample"].to_numpy()), Key.of("", wells["gene"].to_numpy())
    matrix, findings = _means(wells, samples, genes, hints.options.undetected, place)
    about = samples.constant({name: cells.to_numpy() for name, cells in notes.loc[wells.index].items()})
    about = {name: cells for name, cells in about.items() if len(set(cells)) > 1 or folded(name) in hints.annotations}
    return Dataset(
        matrix,
        samples.ids,
        genes.ids,
        {name: cells for name, cells in about.items() if folded(name) not in hints.ignored},
        remarks=(*remarks, *findings),
        read_as=hints.options,
        scale="ct" if re.search(CT, plain(measure)) else None,
    )


def _means(wells: Any, samples: Key, genes: Key, limit: float | None, place: str) -> tuple[Floats, list[str]]:
    """Where no replicate amplified, the value is the limit. Where only some did, it is the mean of those."""
    cycles, is_undetected = wells["ct"].to_numpy(), (wells["state"] == "undetected").to_numpy()
    means, amplified = mean_of_rows(cycles, samples, genes, place)
    squares, _ = mean_of_rows((cycles - means[samples.codes, genes.codes]) ** 2, samples, genes, place)
    _, undetected = mean_of_rows(np.where(is_undetected, 0, np.nan), samples, genes, place)
    absent = (undetected > 0) & (amplified == 0)
    scattered = squares * amplified / np.maximum(amplified - 1, 1) > WIDEST_SPREAD**2
    if absent.any() and limit is None:
        first = wells[is_undetected & absent[samples.codes, genes.codes]].iloc[0]
        raise Mistake(
            f"{first['where']}: {first['gene']} was not detected in {first['sample']}, so it has no Ct "
            f"({counted(int(absent.sum()), 'value')} in all).",
            "Give the Ct that stands for that, usually the number of cycles: `undetected 40` or `--undetected 40`.",
        )
    if not wells["has_target"].all() and scattered.sum() > (amplified > 1).sum() / 2:
        message = f"{place} names no target, and wells of one sample differ as those of different genes would."
        raise Mistake(message, "Add a column `Target`, or export each gene's wells to a file of the gene's name.")
    means[absent] = limit
    findings = {
        f"Not detected, so read as {limit or 0:g}": absent,
        f"Replicates disagree, with a standard deviation above {WIDEST_SPREAD} cycles": scattered,
        "Replicates disagree, as only some amplified; those are used": (undetected > 0) & (amplified > 0),
        "Without a sound well, so missing": undetected + amplified == 0,
    }
    remarks = []
    for text, marks in findings.items():
        if pairs := [f"{genes.ids[gene]} in {samples.ids[sample]}" for sample, gene in np.argwhere(marks)]:
            remarks.append(f"{text} ({len(pairs):,}): {listing(pairs, 6)}.")
    return means, remarks


def _plate(header: Header, hints: ReadHints) -> tuple[Any, Any, str]:
    """A frame of each well's sample, gene, Ct and state; one of what may describe its sample; and the measure."""
    import pandas as pd

    source, vendor, options = header.source, header.vendor, hints.options
    assert vendor is not None
    # An instrument's footer has lines such as `Analysis Type, Singleplex`.
    rows = [(number, cells) for number, cells in text_rows(header)[0] if vendor.by_hand or extent(cells) > 2]
    columns = {name: [cells[place] for _, cells in rows] for place, name in enumerate(header.names) if name}

    def find(typed: str | None, *patterns: str) -> str:
        found = (name for pattern in patterns for name in columns if re.fullmatch(pattern, plain(name)))
        return spelt(typed, columns, f"{source.place} has") if typed else next(found, "")

    measure, target = find(options.measure, CT, f"(mean)?{CT}(mean|value)?"), find(options.id, TARGET)
    sample = find(hints.sample_id, "sample(name|id)?", SAMPLE, "name")
    wells = pd.DataFrame({"where": [source.where(number) for number, _ in rows]}, dtype=object)
    wells["sample"], wells["has_target"] = columns.get(sample, source.stem), any(columns.get(target, ()))
    dyes = columns.get(find(None, "fluor|reporter|dye"), [])
    if wells["has_target"].all():
        wells["gene"] = columns.get(target, "")
    else:  # the file is of one gene, or of one for each dye
        wells["gene"] = [f"{source.stem} {dye}" for dye in dyes] if len(set(dyes) - {""}) > 1 else source.stem
    cells = columns[measure]
    cycles = (find_notation([cells[:5000]], source.table.separator, source.place) or Notation()).numbers(cells)

    state = np.full(len(rows), "amplified", object)  # each later finding overrules the earlier ones
    state[list(marked_rows(vendor.doubtful, columns))] = "doubtful"
    if re.fullmatch(f"(mean)?{CT}(mean|value)?", plain(measure)) and np.sum(cycles < 0) <= np.sum(cycles == -1):
        state[~((cycles > 0) & (cycles <= _LAST_CYCLE))] = "undetected"
        state[list(marked_rows(vendor.undetected, columns))] = "undetected"
        if vendor.by_hand and options.undetected is None:
            state[np.isin(cells, ["", "NA"])] = "blank"
    else:  # such as delta Ct values, which may be 0 or less
        state[np.isnan(cycles)] = "blank"
        state[[bool(UNDETECTED.fullmatch(cell)) for cell in cells]] = "undetected"
    state[cycles == options.missing] = "blank"
    # A LightCycler calls the wells that nobody named `Sample 46` and so on, and their gene `None`.
    is_unnamed = wells["sample"] == [f"Sample {row + 1}" for row in range(len(rows))]
    if not is_unnamed.all():
        state[is_unnamed & np.isnan(cycles)] = "nameless"
    state[(wells["sample"] == "") | wells["gene"].isin(["", "None"])] = "nameless"
    state[list(marked_rows(vendor.leave_out, columns))] = "marked"
    state[[bool(_CONTROL_NAME.fullmatch(name)) for name in wells["sample"]]] = "marked"
    for row in np.flatnonzero(np.isnan(cycles) & ~np.isin(state, list(_LEFT_OUT))):
        if cells[row].casefold() not in MISSING and not UNDETECTED.fullmatch(cells[row]):
            raise not_a_number(f"{wells['where'][row]}, column `{measure}`", cells[row])
    wells["state"], wells["ct"] = state, np.where(np.isin(state, ["amplified", "doubtful"]), cycles, np.nan)

    def describes_samples(name: str) -> bool:
        if vendor.by_hand:
            return name not in (sample, target, measure) and not _ABOUT_WELLS.fullmatch(plain(name))
        return bool(_ABOUT_SAMPLES.fullmatch(plain(name))) or name in CLASS or folded(name) in hints.annotations

    notes = {name: columns[name] for name in filter(describes_samples, columns)}
    return wells, pd.DataFrame({"plate": [source.stem] * len(rows)} | notes), measure
