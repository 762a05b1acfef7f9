"""Working through a matrix in pieces that stay in the processor's cache."""

VALUES_PER_BLOCK = 2**17


def blocks(count: int, length: int) -> list[slice]:
    """Slices that cover `count` rows or columns of `length` values each."""
    step = max(1, VALUES_PER_BLOCK // max(length, 1))
    return [slice(start, start + step) for start in range(0, count, step)]
