"""From files and frames to a Dataset: choose a reader, tell genes from samples, join the sample sheet.

`loading` gives the order of the steps:

- `inputs` finds the reader. `header`, `notations` and `parsing` (or `frames`) turn its `lines` into a `grid` of cells.
- `matrix` decides the layout, without the classes, and builds the Dataset. It asks `long_form`, `headings`,
  `orientation`, `measures`, `controls` and `roles` (with `edges`), which judge the `axes` by `names` and `clues`.
  `gene_choice` applies the same rules to a matrix that came with its ids.
- `sheets` reads the sample sheet, and `joining` matches its `ids` to the data's.
- `columns` and `name_groups` find the classes.
"""

from annlang.data.columns import column_name, column_values, label_column
from annlang.data.faults import NoValues
from annlang.data.loading import load_data, load_sheet

__all__ = ["NoValues", "column_name", "column_values", "label_column", "load_data", "load_sheet"]
