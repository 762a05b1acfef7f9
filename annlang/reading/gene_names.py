"""The kinds of name that genes have, and the columns that hold them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

SEVERAL = " /// "  # between the values of one cell, as GEO writes them
NAMELESS = frozenset(
    {"", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "-", "--", "---", ".", "?"}
)
_BETWEEN_NAMES = re.compile(r"///|[;|]|,(?!\d+-)")  # 1,6-Anhydroglucose is one name
_WHOLE_NUMBER = re.compile(r"(\d+)\.0")
_ACCESSION = (
    r"ENS[A-Z]*\d{6}|.*_[as]t$|ILMN_|A_\d+_P|[NX][MRP]_\d|cg\d{8}|[A-Z]{1,2}\d{5,}$|[OPQ]\d\w{3}\d$|Contig\d|Hs\.\d"
    r"|FBgn|WBGene|uc\d{3}|IMAGE|MIMAT|(?i:probe|transcript|feature|tx)[_.-]?\d"
)


@dataclass(frozen=True)
class Kind:
    plural: str
    columns: tuple[str, ...]  # patterns for a column's letters and digits in lower case, the best first
    doubtful_columns: tuple[str, ...]  # these count only if their values fit
    look: str

    def fits(self, cells: Sequence[str]) -> bool:
        return _mostly(self.look, cells)

    def is_called(self, name: str) -> bool:
        return any(re.fullmatch(pattern, plain(name)) for pattern in self.columns)

    def column(self, columns: Mapping[str, Sequence[str]]) -> str | None:
        for pattern in (*self.columns, *self.doubtful_columns):
            for name in [name for name in columns if re.fullmatch(pattern, plain(name))]:
                cells = columns[name]
                is_varied = len(set(cells)) > max(1, len(cells) / 50)
                # Bioconductor's GENENAME is a description.
                if _mostly(r"\S+", cells) if pattern in self.columns else is_varied and self.fits(cells):
                    return name
        return None


def _mostly(look: str, cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if cell not in NAMELESS]
    some = [names[0] for cell in filled[:: 1 + len(filled) // 500] if (names := names_in(cell))]
    return sum(bool(re.fullmatch(look, name)) for name in some) > 0.6 * len(some)


SYMBOL = Kind(
    "symbols",
    (
        "(gene)?symbols?",
        "(hugo|hgnc|mgi|approved|official)(gene)?symbols?",
        "(ncbi|entrez)symbols?|.*(?<!uni)genesymbols?",
        "(external|pg)?genenames?",
        "identifier",  # in a GEO dataset
    ),
    ("(pg|ilmn)?genes?|hugo|hgnc", "name|description|geneid"),
    rf"(?!{_ACCESSION})[A-Za-z][\w.@-]{{0,19}}",
)
ENTREZ = Kind("Entrez ids", ("entrez(gene)?(id)?", "ncbigeneid|locuslink(id)?"), ("geneid",), r"\d+")
ENSEMBL = Kind("Ensembl gene ids", ("ensembl(gene)?(id)?",), ("gene(stable)?(id)?",), r"ENS[A-Z]*G\d+(\.\w+)?")
TRANSCRIPT = Kind(
    "transcripts",
    ("(ensembl)?(transcript|tx|isoform)(stable)?(id|name)?(version)?|targetid",),
    (),
    r"ENS[A-Z]*T\d+(\.\w+)?",
)
GENE = Kind("gene ids", ("gene(id)?",), (), ENSEMBL.look)


def plain(column: str) -> str:
    return re.sub(r"[\W_]", "", column).casefold()


def names_in(cell: str) -> list[str]:
    """None for a blank, and several for `DDR1 /// MIR4640`."""
    names = (name.strip() for name in _BETWEEN_NAMES.split(cell)) if cell not in NAMELESS else ()
    return [whole[1] if (whole := _WHOLE_NUMBER.fullmatch(name)) else name for name in names if name not in NAMELESS]


def kind_called(typed: str) -> Kind | None:
    return next((kind for kind in (SYMBOL, ENTREZ, ENSEMBL, GENE) if kind.is_called(typed)), None)


def find_column(typed: str, columns: Mapping[str, Sequence[str]]) -> str | None:
    """The column of that name, else the one that holds the same kind of name."""
    same = [name for name in columns if plain(name) == plain(typed)]
    kind = kind_called(typed)
    return typed if typed in columns else same[0] if same else kind.column(columns) if kind else None


def distinct(cells: Iterable[str]) -> str:
    """One cell that says what several do."""
    return SEVERAL.join(dict.fromkeys(filter(None, cells)))
