"""Matching gene ids."""

from collections.abc import Sequence
from zlib import crc32

import numpy as np

from annlang.plugin import Indices


def locate(wanted: Sequence[str], present: Sequence[str]) -> Indices:
    """Each wanted id's position, or -1. Letter case is forgiven where that leaves no doubt."""
    exact = {gene: position for position, gene in enumerate(present)}
    folded: dict[str, int] = {}
    for gene in exact.keys() - set(wanted):
        folded[gene.casefold()] = -1 if gene.casefold() in folded else exact[gene]
    return np.array([exact.get(gene, folded.get(gene.casefold(), -1)) for gene in wanted], dtype=np.intp)


def order_checksum(genes: Sequence[str]) -> int:
    return crc32("\n".join(genes).casefold().encode(errors="replace"))
