"""Compiling a plugin's inner loops. This imports numba, so import it only from a module that is loaded on first use."""

import hashlib
import inspect
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from llvmlite import binding

# Kernels allocate nothing, so they can do without numba's reference counts.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
INLINED: dict[str, Any] = {**OPTIONS, "forceinline": True, "no_cpython_wrapper": True}

inlined: Any = numba.njit(**INLINED)  # for a function that kernels call
intrinsic: Any = numba.extending.intrinsic  # its first parameter is numba's, which a type checker cannot know


@cache
def processor() -> tuple[str, str]:
    """The name and the features (as in "+avx2,-avx512f") of the processor that numba compiles for."""
    config: Any = numba.config
    features = binding.get_host_cpu_features().flatten() if config.CPU_FEATURES is None else config.CPU_FEATURES
    return config.CPU_NAME or binding.get_host_cpu_name(), features


class Kernel:
    """A decorator: compile on first use, keep the result in numba's cache, and release the GIL while running.

    The function may not allocate or raise. A cache that is damaged or cannot be written only costs a compilation.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        # numba names its files after the function, and watches only that function's own source. With this name, a
        # change to a helper is noticed, and two kinds of processor never write to the same file.
        sources = [Path(__file__), *Path(inspect.getfile(function)).parent.glob("*.py")]
        function.__qualname__ += "_" + _digest(sources, repr((processor(), numba.__version__)))
        self._name = function.__qualname__
        self._compiled = self._uncached = numba.njit(nogil=True, **OPTIONS)(function)
        with suppress(RuntimeError, OSError):
            cached = numba.njit(nogil=True, cache=True, **OPTIONS)(function)
            self._seal = Path(cached.stats.cache_path, f"{self._name}.sha256")
            self._discard_damaged()
            self._compiled = cached

    def __call__(self, *arguments: Any) -> Any:
        compiled = self._compiled
        if compiled is self._uncached:
            return compiled(*arguments)
        misses = compiled.stats.cache_misses.total()
        try:
            result = compiled(*arguments)
        except Exception:  # the kernel has not begun; if the cache was not to blame, this fails again
            self._compiled = self._uncached
            return self(*arguments)
        if compiled.stats.cache_misses.total() > misses:
            with suppress(OSError):
                self._seal.write_bytes(_digest(self._cached_files()).encode())
        return result

    def _cached_files(self) -> list[Path]:
        return list(self._seal.parent.glob(f"*.{self._name}-*.nb[ci]"))

    def _discard_damaged(self) -> None:
        """numba checks nothing that it loads, and damaged machine code would crash the process."""
        files = self._cached_files()
        if not self._seal.exists() or self._seal.read_bytes() != _digest(files).encode():
            for file in files:
                file.unlink(missing_ok=True)


def _digest(files: Iterable[Path], text: str = "") -> str:
    return hashlib.sha256(b"".join([text.encode(), *map(Path.read_bytes, sorted(files))])).hexdigest()[:16]
