"""From files and frames to a Dataset."""

from annlang.reading.cohorts import CohortSource, cohort_names, open_cohorts
from annlang.reading.columns import column_name, column_values, label_column
from annlang.reading.faults import NoValues
from annlang.reading.file_search import is_folder_or_pattern
from annlang.reading.loading import load_data, load_sheet
from annlang.reading.opening import load_dataset, open_data, read_options
from annlang.reading.study import study_data

__all__ = [
    "CohortSource",
    "NoValues",
    "cohort_names",
    "column_name",
    "column_values",
    "is_folder_or_pattern",
    "label_column",
    "load_data",
    "load_dataset",
    "load_sheet",
    "open_cohorts",
    "open_data",
    "read_options",
    "study_data",
]
