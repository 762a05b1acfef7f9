from annlang.reading.columns import positive_class

__all__ = ["positive_class"]
