from annlang.reading.columns import column_numbers

__all__ = ["column_numbers"]
