"""Classes where they do not belong: in the samples' names, and among the genes."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from annlang.data import names
from annlang.data.columns import NAME_PREFIX, column_values
from annlang.data.ids import bare
from annlang.data.numbers import number_text
from annlang.plugin import Dataset, Floats, listing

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


def without_outcomes(dataset: Dataset, label: str, known_genes: frozenset[str], own_annotations: bool) -> Dataset:
    """Look at the first and last genes, where annotations would stand: one may be the outcome as a number."""
    labels = np.array(column_values(dataset, label))
    for edge in (0, -1):
        while len(dataset.genes) > 1 and dataset.genes[edge] not in known_genes:
            name, values = dataset.genes[edge], dataset.matrix[:, edge]
            if not _separates(values, labels):
                break
            finding = f"`{name}` stands beside the annotations and alone separates the classes of `{label}`"
            if _is_named_like(name, [gene for gene in dataset.genes[:200] + dataset.genes[-200:] if gene != name]):
                remark = f"{finding}. It is named like a gene and read as one; if it is none, add `ignore {name}`."
                dataset = replace(dataset, remarks=(*dataset.remarks, remark)) if own_annotations else dataset
                break
            rest = slice(1, None) if edge == 0 else slice(-1)
            dataset = replace(
                dataset,
                matrix=dataset.matrix[:, rest],
                genes=dataset.genes[rest],
                gene_annotations={key: cells[rest] for key, cells in dataset.gene_annotations.items()},
                sample_annotations={name: tuple(map(number_text, values)), **dataset.sample_annotations},
                remarks=(
                    *dataset.remarks,
                    f"{finding}, so it is set aside. If it is a gene, move it among the others.",
                ),
            )
    return dataset


def _is_named_like(name: str, genes: list[str]) -> bool:
    alike = sum(names.style(gene) == names.style(name) for gene in genes)
    return names.is_symbol(name) or name in names.Family(genes) or alike > len(genes) / 3


def _separates(values: Floats, labels: np.ndarray) -> bool:
    """Whether the classes' ranges lie apart, with enough samples that chance would hardly do it."""
    known = (labels != "") & ~np.isnan(values)
    groups = sorted((values[known & (labels == name)] for name in set(labels[known])), key=np.min)
    if len(groups) < 2 or math.comb(int(known.sum()), max(map(len, groups))) < 200:
        return False
    return all(lower.max() < upper.min() for lower, upper in pairwise(groups))
