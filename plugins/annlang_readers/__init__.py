"""The file formats that annlang reads."""

from annlang.plugin import Reader, hookimpl
from annlang_readers.arff import Arff
from annlang_readers.binary import H5ad, Parquet
from annlang_readers.cluster import Cluster
from annlang_readers.delimited import Delimited
from annlang_readers.genepattern import Cls, Gct, Res
from annlang_readers.geo import Gds, SeriesMatrix
from annlang_readers.r_files import RFile
from annlang_readers.workbook import Workbook


@hookimpl
def annlang_readers() -> list[Reader]:
    return [
        Workbook(),
        Parquet(),
        H5ad(),
        RFile(),
        SeriesMatrix(),
        Gds(),
        Gct(),
        Res(),
        Cls(),
        Cluster(),
        Arff(),
        Delimited(),
    ]
