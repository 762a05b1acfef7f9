"""Each file format through Python and the command, beside pandas.read_csv on the same values as a TSV.

A workbook is timed beside pandas.read_excel with calamine.
"""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import anndata
import pandas as pd
from measuring import command, heading, row, seconds, simulated

import annlang

SIZES = {"small": (60, 2_000), "large": (200, 20_000)}


def text(path: Path, table: pd.DataFrame, corner: str, before: str = "", after: str = "") -> None:
    path.write_text(before + table.rename_axis(corner).to_csv(sep="\t") + after)


def named(table: pd.DataFrame, **columns: object) -> pd.DataFrame:
    return pd.concat([pd.DataFrame(columns, index=table.index), table], axis=1)


def series_matrix(path: Path, table: pd.DataFrame) -> None:
    before = "\t".join(['!Series_title\t"simulated"\n!Sample_geo_accession', *table]) + "\n!series_matrix_table_begin\n"
    text(path, table, "ID_REF", before, "!series_matrix_table_end\n")


def gds(path: Path, table: pd.DataFrame) -> None:
    before = "^DATABASE = Geo\n^DATASET = GDS1\n!dataset_table_begin\n"
    text(
        path,
        named(table.rename(columns=lambda name: f"GSM{name[1:]}"), IDENTIFIER="x"),
        "ID_REF",
        before,
        "!dataset_table_end\n",
    )


def arff(path: Path, table: pd.DataFrame) -> None:
    attributes = "".join(f"@attribute {gene} numeric\n" for gene in table.index)
    path.write_text(f"@relation simulated\n{attributes}@data\n{table.T.to_csv(header=False, index=False)}")


WRITERS: dict[str, Callable[[Path, pd.DataFrame], object]] = {  # each is given genes x samples
    "tsv": lambda path, table: text(path, table, "gene"),
    "gct": lambda path, table: text(path, named(table, Description="x"), "Name", "#1.2\n{}\t{}\n".format(*table.shape)),
    "pcl": lambda path, table: text(path, named(table, NAME="x", GWEIGHT=1), "YORF"),
    "series_matrix": series_matrix,
    "soft": gds,
    "arff": arff,
    "xlsx": lambda path, table: table.rename_axis("gene").to_excel(path),
    "parquet": lambda path, table: table.rename_axis("gene").to_parquet(path),
    "h5ad": lambda path, table: anndata.AnnData(table.T).write_h5ad(path),
}


def main() -> None:
    tables = [simulated(*size)[0].T.astype(float).round(4) for size in SIZES.values()]
    heading("Seconds (times pandas)", *(f"{name}, {way}" for name in SIZES for way in ("Python", "command")))
    with tempfile.TemporaryDirectory() as folder:
        for ending, write in WRITERS.items():
            cells = []
            for name, table in zip(SIZES, tables, strict=True):
                path = Path(folder, f"{name}.{ending}")
                write(path, table)
                assert annlang.read(path).matrix.shape == table.T.shape
                as_text = partial(pd.read_csv, path.with_suffix(".tsv"), sep="\t", index_col=0)
                as_workbook = partial(pd.read_excel, path, engine="calamine", index_col=0)
                peer = seconds(as_workbook if ending == "xlsx" else as_text, 3)
                times = seconds(partial(annlang.read, path), 3), command("inspect", path).seconds
                cells += [f"{taken:.2f} ({taken / peer:.1f})" for taken in times]
            row([ending, *cells])


if __name__ == "__main__":
    main()
