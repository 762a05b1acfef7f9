"""R's .rds and .rda: matrices, data frames, ExpressionSet and SummarizedExperiment, with their tables."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from annlang.plugin import DataFile, Dataset, Mistake, Reader, ReadOptions, Table, check_size, did_you_mean, listing
from annlang_readers.r_objects import RValue

Columns = dict[str, tuple[str, ...]]

_BINARY = re.compile(rb"(RDX[23]\n)?X\n\0\0\0[\2\3]")
_AS_TEXT = re.compile(rb"(RDA[23]\r?\n)?A\r?\n[23]\r?\n\d{6}\r?\n")
_OF_GENES = re.compile(r"gene|probe|symbol|entrez|ensembl|feature|transcript|fdata|rowdata", re.IGNORECASE)
_OF_SAMPLES = re.compile(
    r"sample|patient|pheno|demo|clinic|pdata|coldata|targets|^(age|sex|class|group|condition|diagnosis|labels?)$",
    re.IGNORECASE,
)
_FAR_LARGER = 10
_MOST_DEPTH = 2  # of lists in lists


@dataclass(frozen=True, eq=False)
class _Frame:
    name: str
    row_names: tuple[str, ...]  # none where R has only numbered the rows
    columns: Sequence[tuple[str, RValue]]
    is_in_order: bool = False  # a vector without names, which follows the order of the samples

    def texts(self, length: int) -> Columns:
        cells = {name: column.texts() for name, column in self.columns}
        return {name: own for name, own in cells.items() if len(own) == length}

    def about(self, ids: Sequence[str]) -> Columns | None:
        """The columns in the order of these ids, if the row names or a column hold most of them."""
        length = len(self.row_names) or max((len(column.texts()) for _, column in self.columns), default=0)
        columns, wanted = self.texts(length), set(ids)
        if self.is_in_order:
            return columns if length == len(ids) else None
        for key in (self.row_names, *columns.values()):
            # Numbers could agree by chance, unless they are all there is to go by.
            is_telling = key is self.row_names or not all(name.isdigit() for name in ids) or wanted == set(key)
            if is_telling and len(set(key)) == len(key) and len(wanted.intersection(key)) > len(wanted) / 2:
                rows = {name: row for row, name in enumerate(key)}
                return {name: tuple(own[rows[x]] if x in rows else "" for x in ids) for name, own in columns.items()}
        return None

    def leaning(self) -> int:
        """Above 0 if its names speak of genes, and below if they speak of samples."""
        names = [self.name, *dict(self.columns)]
        signs = sum(bool(_OF_GENES.search(name)) - bool(_OF_SAMPLES.search(name)) for name in names)
        return -1 if self.is_in_order else signs


@dataclass(frozen=True, eq=False)
class _Assay:
    name: str
    value: RValue  # a matrix or a data frame
    container: RValue | None = None  # which fixes genes as rows, and has the tables
    aliases: tuple[str, ...] = ()


class RFile(Reader):
    name = "an R file"

    def recognises(self, file: DataFile) -> bool:
        return bool(_BINARY.match(file.head) or _AS_TEXT.match(file.head))

    def read(self, file: DataFile, options: ReadOptions) -> Table:
        if _AS_TEXT.match(file.head):
            raise Mistake(f"{file.path} is an R file in ASCII.", "Save it again without `ascii = TRUE`.")
        try:
            from annlang_readers.r_parser import parse

            objects = dict(_objects("", RValue(*parse(file))))
            return _table(str(file.path), objects, options)
        except ImportError as error:
            message = f"Reading {file.path} needs the package rdata, which is not installed."
            raise Mistake(message, "Run `pip install rdata`.") from error
        except (Mistake, MemoryError):
            raise
        except Exception as error:  # rdata raises errors of many kinds
            message = f"{file.path} is damaged, cut short, or holds an R object that cannot be read ({error})."
            raise Mistake(message, "Download it again, or save only the matrix and its tables.") from error


def _objects(name: str, value: RValue, depth: int = 0) -> Iterator[tuple[str, RValue]]:
    """The members of a list, such as edgeR's DGEList, are called `list$member`."""
    if value.type in ("LIST", "VEC") and not _is_frame(value) and depth <= _MOST_DEPTH:
        for member, content in value.members.items():
            yield from _objects(f"{name}${member}" if name else member, content, depth + 1)
    else:
        yield name or "data", value


def _is_frame(value: RValue) -> bool:
    return "data.frame" in value.classes or "nrows" in value.attributes


def _is_matrix(value: RValue) -> bool:
    return "dgCMatrix" in value.classes or (value.is_numeric and len(value.attribute_texts("dim")) == 2)


def _frame(name: str, value: RValue) -> _Frame:
    """A data frame, or a vector as a frame of one column."""
    if not _is_frame(value):
        ids = value.attribute_texts("names")
        return _Frame(name, ids, [(name.rpartition("$")[2], value)], is_in_order=not ids)
    columns = [(key, column) for key, column in value.parts if column.is_vector]
    names = value.attributes.get("row.names") or value.attributes.get("rownames")
    ids = names.texts() if names else ()
    if names and names.type != "STR":
        if len(ids) == 2 and not ids[0]:  # 1 to n is saved as NA and n, or as NA and -n if nobody chose them
            check_size("A data frame", int(ids[1]), 1)
            ids = tuple(map(str, range(1, int(ids[1]) + 1)))
        if columns and columns[0][1].type == "STR":  # these are the ids, and the numbers are left from a subset
            ids = ()
    return _Frame(name, ids, columns)


def _is_table(name: str, value: RValue) -> bool:
    """Whether it could describe the samples or the genes. Without names, a vector must look like classes."""
    if not value.is_vector:
        return _is_frame(value)
    could_be_classes = "factor" in value.classes or bool(_OF_SAMPLES.search(name.rpartition("$")[2]))
    return "names" in value.attributes or (could_be_classes and not _OF_GENES.search(name))


def _assays(name: str, value: RValue) -> list[_Assay]:
    store = value.attributes.get("assayData") or value.attributes.get("assays")
    if store is None or not {"phenoData", "colData"} & value.attributes.keys():
        is_assay = _is_matrix(value) or _is_frame(value)
        return [_Assay(name, value, aliases=(name.rpartition("$")[2],))] if is_assay else []
    members = store.members
    wrapped = [members[key].members for key in ("data", ".->data") if key in members]
    members = next(filter(None, wrapped), members)
    keys = sorted((key for key in members if _is_matrix(members[key])), key=lambda key: key != "exprs")
    return [_Assay(f"{name}${key}", members[key], value, (key, name)) for key in keys]


def _table(place: str, objects: Mapping[str, RValue], options: ReadOptions) -> Table:
    assays = [assay for name, value in objects.items() for assay in _assays(name, value)]
    if not assays:
        kinds = listing([f"{name} ({(value.classes or [value.type.lower()])[0]})" for name, value in objects.items()])
        hint = "Save a matrix, a data frame, an ExpressionSet or a SummarizedExperiment."
        raise Mistake(f"{place} holds no table of values: it has {kinds or 'nothing'}.", hint)
    assay, rivals = _chosen(place, assays, options.sheet)
    remarks = [f"The values are those of {assay.name}; `sheet` chooses {listing(rivals)} instead."] if rivals else []
    if assay.container:
        return Table(_experiment(place, assay.value, assay.container), rows="genes", part=assay.name, remarks=remarks)
    tables = [_frame(name, own) for name, own in objects.items() if own is not assay.value and _is_table(name, own)]
    dataset, used = _with_tables(place, assay.value, tables, options)
    if dataset is None or not used:
        return Table(_pandas(place, assay.value), part=assay.name, remarks=remarks)
    remarks.append(f"Joined the file's own {listing(used)}.")
    return Table(dataset, rows=options.rows, part=assay.name, remarks=remarks)


def _chosen(place: str, assays: list[_Assay], typed: str | None) -> tuple[_Assay, list[str]]:
    """The one that is named, else the only matrix or the first assay of the only experiment; and its rivals."""
    names = [assay.name for assay in assays]
    if typed:
        fitting = [assay for assay in assays if typed.casefold() in map(str.casefold, (assay.name, *assay.aliases))]
        if not fitting:
            hint = f"{did_you_mean(typed, names)} `sheet` may be {listing(names, 20)}."
            raise Mistake(f"{place} has no object `{typed}`.", hint.strip())
    else:
        sizes = [_size(assay.value) for assay in assays]
        # A table of patients may be all numbers too, but it is far smaller.
        of_numbers = [
            assay
            for assay, size in zip(assays, sizes, strict=True)
            if not _is_frame(assay.value) or size > max(sizes) / _FAR_LARGER
        ]
        fitting = [assay for assay in assays if assay.container] or of_numbers or assays
        fitting = [assay for assay in fitting if assay.name.count("$") == min(x.name.count("$") for x in fitting)]
    if len({id(assay.container or assay.value) for assay in fitting}) > 1:
        message = f"{place} holds several tables of values: {listing([assay.name for assay in fitting], 20)}."
        raise Mistake(message, "Choose one with `sheet`.")
    return fitting[0], [assay.name for assay in fitting[1:]]


def _size(value: RValue) -> int:
    """Its number of values. A frame with much text is about samples or genes, and counts as having none."""
    if not _is_frame(value):
        return math.prod(map(int, value.attribute_texts("dim") or value.attribute_texts("Dim")))
    numeric = [column for column in value.members.values() if column.is_numeric]
    is_of_values = _is_all_values(value) or len(numeric) >= 0.9 * len(value.members)
    return len(numeric) * len(numeric[0].numbers()) if numeric and is_of_values else 0


def _is_all_values(frame: RValue) -> bool:
    """Whether it holds only numbers, after a first column of ids where it has no row names."""
    columns = list(frame.members.values())
    values = columns if _frame("", frame).row_names else columns[1:]
    return len(columns) > 1 and all(column.is_numeric for column in values)


def _values(place: str, value: RValue) -> tuple[np.ndarray, tuple[str, ...], tuple[str, ...]]:
    """A matrix with its rows' and columns' names, where it has them."""
    if _is_frame(value):
        frame = _frame("", value)
        names, numbers = zip(*((name, own.numbers()) for name, own in frame.columns if own.is_numeric), strict=True)
        ids = next((column.texts() for _, column in frame.columns if not column.is_numeric), frame.row_names)
        return np.array(numbers).T, ids, names
    slots = {name.casefold(): slot for name, slot in value.attributes.items()}
    shape = tuple(map(int, slots["dim"].numbers()))
    check_size(place, *shape)
    if value.type == "S4":
        from scipy.sparse import csc_array

        parts = slots["x"].numbers(), slots["i"].numbers().astype(int), slots["p"].numbers().astype(int)
        sparse = csc_array(parts, shape)
        sparse.check_format()
        matrix = sparse.toarray("F")
    else:
        matrix = value.numbers().reshape(shape, order="F")
    names = [axis.texts() for axis in slots["dimnames"].members.values()] if "dimnames" in slots else [(), ()]
    return matrix, names[0], names[1]


def _experiment(place: str, assay: RValue, container: RValue) -> Dataset:
    matrix, genes, samples = _values(place, assay)
    slots = container.attributes
    ranges = slots["rowRanges"].attributes if "rowRanges" in slots else {}
    of_samples = slots["phenoData"].attributes["data"] if "phenoData" in slots else slots["colData"]
    of_genes = [slots["featureData"].attributes["data"]] if "featureData" in slots else []
    of_genes += [own["elementMetadata"] for own in (slots, ranges) if "elementMetadata" in own]
    named_ranges = [ranges[key] for key in ("ranges", "partitioning") if key in ranges]
    genes = next(filter(None, (owner.attribute_texts("NAMES") for owner in (container, *named_ranges))), genes)
    samples = _frame("", of_samples).row_names or samples
    if (len(genes), len(samples)) != matrix.shape:
        raise Mistake(f"In {place}, the genes or the samples have no names.", "Set rownames and colnames in R.")
    about = {name: cells for table in of_genes for name, cells in _frame("", table).texts(len(genes)).items()}
    return Dataset(matrix.T, samples, genes, _frame("", of_samples).texts(len(samples)), about)


def _with_tables(
    place: str, value: RValue, tables: Sequence[_Frame], options: ReadOptions
) -> tuple[Dataset | None, list[str]]:
    """The matrix with the tables that are about its rows or columns, and their names."""
    if not tables or (_is_frame(value) and not _is_all_values(value)):
        return None, []
    matrix, *axes = _values(place, value)
    about: list[Columns] = [{}, {}]
    used, leaning = [], 0
    for table in tables if all(axes) else ():
        for axis, ids in enumerate(axes):
            is_ambiguous = table.is_in_order and len(axes[0]) == len(axes[1])
            if not is_ambiguous and (columns := table.about(ids)):
                about[axis] = columns | about[axis]
                leaning += int(np.sign(table.leaning())) * (-1 if axis else 1)
                used.append(f"{table.name} by {'position' if table.is_in_order else 'id'}")
                break
    if used and not (options.rows or leaning):
        message = f"It is not clear whether the rows of the matrix in {place} ({listing(axes[0][:3])}) are genes."
        raise Mistake(message, "Say so with `rows genes` or `rows samples`.")
    if options.rows == "genes" if options.rows else leaning > 0:
        return Dataset(matrix.T, axes[1], axes[0], about[1], about[0]), used
    return Dataset(matrix, axes[0], axes[1], about[0], about[1]), used


def _pandas(place: str, value: RValue) -> Any:
    import pandas as pd

    if _is_frame(value):
        frame = _frame("", value)
        names, columns = zip(*(pair for pair in frame.columns if "dim" not in pair[1].attributes), strict=True)
        cells = [own.numbers() if own.is_numeric else pd.Categorical(own.texts()) for own in columns]
        table, rows = pd.DataFrame(dict(enumerate(cells))), frame.row_names
    else:
        matrix, rows, names = _values(place, value)
        table = pd.DataFrame(matrix, copy=False)
    # R counts from 1.
    table.index = rows or pd.RangeIndex(1, len(table) + 1)
    table.columns = names or [f"V{number + 1}" for number in range(table.shape[1])]
    return table
