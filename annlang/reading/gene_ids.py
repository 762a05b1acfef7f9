"""Matching gene ids."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from zlib import crc32

import numpy as np

from annlang.plugin import Indices, counted, listing

# Only in Ensembl and RefSeq is the number after the dot a version: AC000123.1 and AC000123.2 are two genes.
_VERSION = re.compile(r"^(ens[a-z]*\d{6,}|[nx][mrp]_\d+)\.\d+(?=(_\d+)?(_par_y)?$)", re.MULTILINE)
_NO_NAME_IN_R = re.compile(r"[^\w.\n]")
_NO_START_IN_R = re.compile(r"^(?=[\d_])", re.MULTILINE)


def _unversioned(gene: str) -> str:
    return _VERSION.sub(r"\1", gene.casefold())


def _as_r_spells(gene: str) -> str:
    return _NO_START_IN_R.sub("x", _NO_NAME_IN_R.sub(".", gene.casefold()))


def loosest(lines: str) -> str:
    """Ids, one on each line, without all that `locate` forgives."""
    return _as_r_spells(_unversioned(lines))


_Spelling = Callable[[str], str]
# How the wanted and the present id are respelt. R's way is tried on one side at a time, lest ER+ should meet ER-.
_SPELLINGS: tuple[tuple[_Spelling, _Spelling], ...] = (
    (str.casefold, str.casefold),
    (_unversioned, _unversioned),
    (_as_r_spells, str.casefold),
    (str.casefold, _as_r_spells),
)


def locate(wanted: Sequence[str], present: Sequence[str]) -> Indices:
    """Each wanted id's position, or -1.

    Letter case, a version and R's respelling (HLA.A for HLA-A) are forgiven where only one candidate fits.
    """
    free = {gene: position for position, gene in enumerate(present)}
    found = {gene: free.pop(gene) for gene in set(wanted) & free.keys()}
    for spell_wanted, spell_present in _SPELLINGS:
        lacking = _unrivalled([gene for gene in set(wanted) if gene not in found], spell_wanted)
        offered = _unrivalled(list(free), spell_present) if lacking else {}
        found |= {gene: free.pop(offered[key]) for key, gene in lacking.items() if key in offered}
    return np.array([found.get(gene, -1) for gene in wanted], dtype=np.intp)


def _unrivalled(genes: Sequence[str], spelling: _Spelling) -> dict[str, str]:
    keys = list(map(spelling, genes))
    counts = Counter(keys)
    return {key: gene for key, gene in zip(keys, genes, strict=True) if counts[key] == 1}


def respelling_remarks(wanted: Sequence[str], present: Sequence[str], positions: Indices) -> list[str]:
    """What `locate` forgave, if anything."""
    pairs = [(gene, present[position]) for gene, position in zip(wanted, positions, strict=True) if position >= 0]
    others = [f"{own} for {gene}" for gene, own in pairs if own != gene]
    forgiven = "matched in spite of a version, letter case or R's respelling"
    return [f"{counted(len(others), 'gene')} {forgiven}: {listing(others, 3)}."] if others else []


def order_checksum(genes: Sequence[str]) -> int:
    return crc32("\n".join(genes).casefold().encode(errors="replace"))
