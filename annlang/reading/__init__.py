"""From files and frames to a Dataset. `opening.py` has the order of the steps."""

from annlang.reading.cohorts import CohortSource, cohort_names, open_cohorts, study_data
from annlang.reading.columns import column_name, column_values, label_column
from annlang.reading.inputs import read_text
from annlang.reading.layout import NoValues
from annlang.reading.opening import load_dataset, load_sheet, open_data, read_options

__all__ = [
    "CohortSource",
    "NoValues",
    "cohort_names",
    "column_name",
    "column_values",
    "label_column",
    "load_dataset",
    "load_sheet",
    "open_cohorts",
    "open_data",
    "read_options",
    "read_text",
    "study_data",
]
