"""From files and frames to a Dataset: choose a reader, tell genes from samples, join the sample sheet."""

from annlang.data.columns import column_name, column_values, label_column
from annlang.data.loading import load_data, read_data

__all__ = ["column_name", "column_values", "label_column", "load_data", "read_data"]
