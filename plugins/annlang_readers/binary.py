"""Parquet and h5ad, which need packages that are installed as extras."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from annlang.plugin import DataFile, Mistake, Reader, ReadOptions, Table, check_size

_PACKAGES = {"parquet": "pyarrow", "h5ad": "anndata"}


@contextmanager
def _reading(file: DataFile, extra: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about older layouts, which are read all the same
            yield
    except ImportError as error:
        message = f"Reading {file.path} needs the package {error.name}, which is not installed."
        raise Mistake(message, f"Run `pip install {_PACKAGES[extra]}`.") from error
    except (Mistake, MemoryError):
        raise
    except Exception as error:  # these libraries raise errors of many kinds for a damaged file
        message = f"{file.path} cannot be read as {extra}: it is damaged, cut short or of another kind ({error})."
        raise Mistake(message, "Download or save it again.") from error


class Parquet(Reader):
    name = "a Parquet file"

    def recognises(self, file: DataFile) -> bool:
        return file.head.startswith(b"PAR1") and not file.opening

    def read(self, file: DataFile, options: ReadOptions) -> Table:
        with _reading(file, "parquet"):
            from pyarrow.parquet import ParquetFile

            parquet = ParquetFile(file.binary())
            check_size(str(file.path), parquet.metadata.num_rows, parquet.metadata.num_columns)
            return Table(parquet.read().to_pandas())


class H5ad(Reader):
    name = "an h5ad file"

    def recognises(self, file: DataFile) -> bool:
        return file.head.startswith(b"\x89HDF\r\n")

    def read(self, file: DataFile, options: ReadOptions) -> Table:
        with _reading(file, "h5ad"):
            import anndata
            import h5py

            stream = file.binary()
            with h5py.File(stream) as store:
                if "obs" not in store:
                    raise Mistake(f"{file.path} is an HDF5 file, but not of AnnData.", "Save it as h5ad or a table.")
                matrix = store.get("X")
                shape = getattr(matrix, "shape", None) or getattr(matrix, "attrs", {}).get("shape", (0, 0))
                check_size(str(file.path), int(shape[0]), int(shape[1]))
            return Table(anndata.read_h5ad(stream))
