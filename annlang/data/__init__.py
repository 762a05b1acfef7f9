"""From files and frames to a Dataset: choose a reader, tell genes from samples, join the sample sheet.

`loading` gives the order of the steps:

- `sources` finds the reader. `header`, `numbers` and `parsing` (or `frames`) turn its table into a `grid` of cells.
- `orientation` and `roles` tell ids, values and annotations apart, by `names` and `clues`; `matrix` builds the Dataset.
- `sheets` reads the sample sheet, and `joining` matches its `ids` to the data's.
- `columns` and `classes` find the classes.
"""

from annlang.data.columns import column_name, column_values, label_column
from annlang.data.faults import NoValues
from annlang.data.loading import load_data, load_sheet

__all__ = ["NoValues", "column_name", "column_values", "label_column", "load_data", "load_sheet"]
