"""What the numbers of a dataset mean: codes for no value, non-detects, and the scale."""

import re
from dataclasses import replace

import numpy as np

from annlang.plugin import Dataset, Floats, Mask, Mistake, ReadOptions, counted
from annlang.plugin.scales import LOG_SCALES, meaning, possible_scales
from annlang.reading.names import ReadHints, plain
from annlang.reading.vendors import Vendor

_LARGEST_VALUE = float(np.finfo(np.float32).max)  # that can be computed with
NO_CT = (0, -1, 99, 999, 9999)
_SAYS_CT = re.compile(r"(^|[\W_])((d|delta|δ|∆)[ _]?)*c[tq]($|[\W_])", re.IGNORECASE)


def with_conventions(dataset: Dataset, vendor: Vendor | None) -> Dataset:
    """The vendor's scale counts only if the values agree, as people take logarithms and keep the headings."""
    if not vendor or not (options := dataset.read_as):
        return dataset
    measure = next((name for name in vendor.measures if plain(name) == plain(options.measure or "")), "")
    scale = vendor.measures.get(measure, vendor.scale)
    agree = (possible_scales(dataset.matrix)[0] in LOG_SCALES) == (scale in LOG_SCALES)
    missing = vendor.missing.get(measure) if options.missing is None else options.missing
    return replace(dataset, scale=scale if agree else None, read_as=replace(options, missing=missing))


def with_non_detects(dataset: Dataset, hints: ReadHints, place: str) -> Dataset:
    """Among Ct values, `undetected` fills every gap, and replaces numbers such as 0 and 999, which are no Ct."""
    options = hints.options
    stated = (options.values,) if options.values else hints.study_takes
    if "ct" not in stated and (stated or options.undetected is None):
        return dataset
    matrix = dataset.matrix
    codes, are_raw = _ct_codes(matrix)
    if options.undetected is None:
        refuse_ct_codes(dataset, place)
    gaps = codes | np.isnan(matrix)
    if options.undetected is None or not gaps.any() or not (are_raw or stated):
        return dataset
    remark = f"{counted(int(gaps.sum()), 'cell')} without a Ct read as {options.undetected:g}."
    return replace(dataset, matrix=np.where(gaps, options.undetected, matrix)).with_remarks(remark)


def _ct_codes(matrix: Floats) -> tuple[Mask, bool]:
    """The cells that are no Ct, and whether the others could be raw Ct values. A delta Ct may well be 0."""
    codes = np.isin(matrix, NO_CT) & ~np.any(matrix == 1, axis=0)  # a line of 0 and 1 is an outcome
    are_raw = "ct" in possible_scales(np.where(codes, np.nan, matrix))
    return codes & are_raw, are_raw


def refuse_ct_codes(dataset: Dataset, place: str, otherwise: str = "") -> None:
    """`otherwise` ends the hint, where the values may be no Ct values at all."""
    for sample, gene in np.argwhere(_ct_codes(dataset.matrix)[0])[:1]:
        code = f"{dataset.matrix[sample, gene]:g}"
        raise Mistake(
            f"In {place}, {dataset.genes[gene]} of {dataset.samples[sample]} is {code}, which is no Ct.",
            "If nothing was detected there, give the Ct that stands for that, as in `undetected 40` or "
            f"`--undetected 40`. If the well was not run, give `missing {code}`.{otherwise}",
        )


def with_missing(dataset: Dataset, code: float | None, in_place: bool) -> Dataset:
    if code is None:
        return dataset
    must_copy = not (in_place and dataset.matrix.flags.writeable)
    matrix = dataset.matrix.astype(np.promote_types(dataset.matrix.dtype, np.float32), copy=must_copy)
    coded = matrix == matrix.dtype.type(code)
    matrix[coded] = np.nan
    remark = f"{counted(int(coded.sum()), 'cell')} of {code:g} read as missing."
    return replace(dataset, matrix=matrix).with_remarks(remark) if coded.any() else dataset


def check_values(dataset: Dataset, place: str) -> None:
    matrix = dataset.matrix
    lowest, highest = (extreme.reduce(matrix, axis=None, initial=np.nan) for extreme in (np.fmin, np.fmax))
    if np.isnan(lowest):
        raise Mistake(f"{place} has no values: every cell is empty or missing.", "Check that it is the right file.")
    if max(-lowest, highest) > _LARGEST_VALUE:
        sample, gene = np.argwhere(np.abs(matrix) > _LARGEST_VALUE)[0]
        raise Mistake(
            f"In {place}, gene {dataset.genes[gene]} of sample {dataset.samples[sample]} is {matrix[sample, gene]:g}, "
            "which is too large to compute with.",
            "Leave such cells empty. If they are logarithms of zero, give the unlogged values and use `log2 plus 1`.",
        )


def with_scale(dataset: Dataset, hints: ReadHints) -> Dataset:
    """The scale that is declared, else the format's, else what the study's steps imply, else the one that is plain."""
    options, study_takes = hints.options, hints.study_takes
    remarks = tuple(remark for remark in dataset.remarks if "`values" not in remark)  # of an earlier reading
    if scale := options.values or dataset.scale:
        why = "as declared" if options.values else "as their source says"
    else:
        possible = possible_scales(dataset.matrix)
        scales = [scale for scale in possible if scale in study_takes] or study_takes or possible
        is_unchecked = scales[0] in LOG_SCALES and "ct" not in scales and not (study_takes or hints.genes)
        if is_unchecked and (heading := _ct_heading(dataset)):  # a model checks the direction against its training
            raise Mistake(
                f"The heading `{heading}` speaks of Ct values, which fall as the amount of RNA rises.",
                "Give `values ct` or `--values ct`, also for delta Ct values. If they were turned round, `values log`.",
            )
        if len(scales) > 1 and not study_takes:
            doubt = f"The numbers could be {' or '.join(map(meaning, scales))}; `values` says which."
            return replace(dataset, remarks=(*remarks, doubt))
        scale, why = scales[0], "by their range" if possible == (scales[0],) else "as the study's steps imply"
    remark = f"The numbers are {meaning(scale)} (`values {scale}`), {why}."
    return replace(dataset, scale=scale, remarks=(*remarks, remark))


def _ct_heading(dataset: Dataset) -> str | None:
    """Early Ct values and delta Ct values look like logarithms, so only a heading can raise the doubt."""
    layout = dataset.read_as or ReadOptions()
    alike = ([layout.measure or ""], [layout.id or ""], [layout.sheet or ""], dataset.samples, dataset.genes)
    return next((headings[0] for headings in alike if all(map(_SAYS_CT.search, headings))), None)
