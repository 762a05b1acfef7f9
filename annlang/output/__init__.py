"""Terminal tables, result files, figures and the report."""
