"""Groups that the samples' names show. They are offered as columns, and never learnt unasked."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from annlang.plugin import Dataset, listing
from annlang.reading.columns import BARCODE_TYPE, NAME_PREFIX
from annlang.reading.sample_ids import bare, tissue_of

_PREFIXES = (
    re.compile(r"(.*?)(?:[-._ ]?(?:rep)?[-._ ]?\d+)?$"),  # all but a replicate's number
    re.compile(r"([^-._ ]*)"),  # the first word
    re.compile(r"([^-._ \d]*)"),  # the first letters
)


def name_prefixes(samples: Sequence[str]) -> tuple[str, ...] | None:
    """The groups that ids such as AD.1, AD.2, control.1 and control.2 fall into, if they do."""
    for pattern in _PREFIXES:
        prefixes = tuple(found[1] if (found := pattern.match(bare(sample)[:200])) else "" for sample in samples)
        sizes = Counter(prefixes)
        if 2 <= len(sizes) <= 12 and min(sizes.values()) >= 2 and all(re.search(r"[^\W\d]", name) for name in sizes):
            return prefixes
    return None


def with_name_prefixes(dataset: Dataset, ids: Sequence[str]) -> Dataset:
    prefixes = name_prefixes(ids)
    if not prefixes or NAME_PREFIX in dataset.sample_annotations:
        return dataset
    groups = listing([f"{name} {size}" for name, size in Counter(prefixes).items()])
    remark = f"The samples' names fall into groups ({groups}), which the column `{NAME_PREFIX}` offers as classes."
    annotations = {**dataset.sample_annotations, NAME_PREFIX: prefixes}
    return replace(dataset, sample_annotations=annotations, remarks=(*dataset.remarks, remark))


def with_barcode_types(dataset: Dataset) -> Dataset:
    tissues = tuple(map(tissue_of, dataset.samples))
    if len(set(tissues) - {""}) < 2 or BARCODE_TYPE in dataset.sample_annotations:
        return dataset
    groups = listing([f"{name} {size}" for name, size in Counter(tissues).items() if name])
    remark = f"The barcodes name several kinds of tissue ({groups}), which the column `{BARCODE_TYPE}` gives."
    annotations = {**dataset.sample_annotations, BARCODE_TYPE: tissues}
    return replace(dataset, sample_annotations=annotations, remarks=(*dataset.remarks, remark))
