from annlang.samples.related import find_relatives, join

__all__ = ["find_relatives", "join"]
