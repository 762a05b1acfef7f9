"""A folder or a pattern with one sample in each file."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np

from annlang.plugin import Dataset, Floats, Mistake, ReadOptions, check_size, counted, listing
from annlang.reading.columns import folded, spelt
from annlang.reading.controls import COUNTER, find_controls
from annlang.reading.file_search import find_samples, sample_ids
from annlang.reading.names import MEASURE, VALUE
from annlang.reading.sample_files import ANY_TABLE, HTSEQ, SampleFile, recognise


def read_folder(
    place: Path, options: ReadOptions, in_sheet: Collection[str] = (), others: Collection[Path] = ()
) -> tuple[Dataset, bool]:
    """The data, and whether a known tool wrote it, so that its values add up.

    `in_sheet` are the sample sheet's cells in lower case, and `others` are files that hold no sample.
    """
    if options.sheet or options.rows == "samples":
        raise Mistake(f"{place} has a file for each sample, with genes in rows.", "Remove `sheet` and `rows`.")
    files, remarks = find_samples(place, others)
    samples = _without(dict(zip(sample_ids([file.path for file in files], in_sheet), files, strict=True)), options)
    first, *later = files = list(samples.values())
    measure = first.measure(options.measure)
    for file in later if measure in VALUE or measure in MEASURE else ():
        if folded(own_measure := file.measure(options.measure)) != folded(measure):
            raise Mistake(f"{first.path} holds `{measure}`, but {file.path} `{own_measure}`.", "Quantify all alike.")
    cells, values = first.read(options)
    ids = cells[first.tool.id]
    # Controls are left out here, since taking them out later would copy the matrix.
    is_gene = ~np.isin(np.arange(len(ids)), list(find_controls(ids, (), cells.__getitem__, ())[0]))
    check_size(str(place), len(files), int(is_gene.sum()))

    matrix = np.empty((len(files), is_gene.sum()))
    as_bytes = np.array([name.encode(errors="replace") for name in ids])
    for row, file in enumerate([first, *later]):
        own = file.values_if_alike(as_bytes, options) if row else values
        matrix[row] = (_reordered(file, first, ids, options) if own is None else own)[is_gene]
        if options.missing is not None:
            matrix[row, matrix[row] == options.missing] = np.nan
        if np.isnan(matrix[row]).all():
            raise Mistake(f"{file.path} has no values.", "Make it again.")

    about = {name: tuple(compress(own, is_gene)) for name, own in cells.items()}
    genes = about.pop(spelt(options.id, cells, f"{first.path} has") if options.id else first.tool.id)
    kind = counted(len(files), f"{first.tool.name} file")
    remarks.insert(0, f"Read {place} as {kind}: {counted(len(genes), 'gene')} and {counted(len(files), 'sample')}.")
    if rivals := [name for name in first.tool.measures if name != measure]:
        remarks.append(f"The values are those of {measure}; `measure` chooses {listing(rivals)} instead.")
    if options.missing is not None:
        remarks.append(f"Values of {options.missing:g} are read as missing.")
    remarks += find_controls([*first.counters, *ids], (), cells.__getitem__, ())[1]
    read_as = replace(options, measure=measure if rivals else None)
    paths = tuple(file.path for file in files)
    dataset = Dataset(matrix, tuple(samples), genes, {}, about, remarks=tuple(remarks), files=paths, read_as=read_as)
    return dataset, first.tool.name != ANY_TABLE and first.tool != HTSEQ


def is_one_sample(path: Path) -> bool:
    """Whether a file on its own is surely a quantifier's, and no table of several samples."""
    file = recognise(path) if path.is_file() else None
    if file is None or any("sample" in name.casefold() for name in file.columns):
        return False
    return file.tool.name != ANY_TABLE and len(file.tool.measures) > 1


def _without(samples: dict[str, SampleFile], options: ReadOptions) -> dict[str, SampleFile]:
    if unknown := [name for name in options.ignore if name not in samples]:
        raise Mistake(f"There is no sample {listing(unknown)} to ignore.", f"The samples are {listing(list(samples))}.")
    if samples.keys() <= set(options.ignore):
        raise Mistake("`ignore` leaves no sample.", "Name only those to leave out.")
    return {name: file for name, file in samples.items() if name not in options.ignore}


def _reordered(file: SampleFile, first: SampleFile, ids: Sequence[str], options: ReadOptions) -> Floats:
    """The values in the order of the first file. Only the counters, which are not used, may differ."""
    cells, values = file.read(options)
    own = cells[file.tool.id]
    if own == ids:
        return values
    wanted, present = (Counter(name for name in names if not COUNTER.match(name)) for names in (ids, own))
    if wanted != present:
        differences = [
            f"it {verb} {counted(names.total(), 'gene')} ({listing(list(names), 3)})"
            for verb, names in (("lacks", wanted - present), ("adds", present - wanted))
            if names
        ]
        raise Mistake(
            f"The genes of {file.path} differ from those of {first.path}: {' and '.join(differences)}.",
            "Quantify all samples against one annotation, and check that no file is cut short. "
            "A pattern in place of the folder leaves other files out.",
        )
    if len(wanted) < wanted.total():
        message = f"{file.path} repeats gene ids, and lists them in another order than {first.path}."
        raise Mistake(message, "Give all files the same order.")
    rows = {name: row for row, name in enumerate(own)}
    return values[[rows.get(name, 0) for name in ids]]
