"""From what a study or a caller names as data to a Dataset.

- `opening` gives the order of the steps, and `study` takes their arguments from a plan.
- `folder` reads one sample from each file: `file_search` finds the files, and `sample_files` knows the tools' columns.
- `annotating` joins the tables that `gene_tables` reads, and `naming` names genes by one of the `gene_names`.
- `cohorts` opens several files, `cohort_sheet` labels them, and `combining` makes them one. `shared_patients` finds who
  is in two, by ids that are no mere `numbering` and by their values.
"""

from annlang.sources.cohorts import CohortSource, cohort_names, open_cohorts
from annlang.sources.file_search import is_folder_or_pattern
from annlang.sources.opening import load_dataset, open_data, read_options
from annlang.sources.study import study_data

__all__ = [
    "CohortSource",
    "cohort_names",
    "is_folder_or_pattern",
    "load_dataset",
    "open_cohorts",
    "open_data",
    "read_options",
    "study_data",
]
