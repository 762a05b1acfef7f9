"""How kernels are compiled and cached."""

import copy
import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba import extending, njit, types
from numba.core.caching import FunctionCache

# Kernels allocate nothing, so they can do without numba's reference counts.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
INLINED: dict[str, Any] = {**OPTIONS, "forceinline": True, "no_cpython_wrapper": True}
SHARED_SOURCES = "arrays.py", "compiling.py", "lanes.py", "logistic.py", "teams.py"

inlined: Any = njit(**INLINED)
intrinsic: Any = extending.intrinsic  # its first parameter is numba's, which a type checker cannot know


class KernelCache(FunctionCache):
    def _index_key(self, signature: Any, codegen: Any) -> Any:
        # numba watches only the kernel's own file, and would run stale code after a change to what it inlines.
        sources = b"".join(Path(__file__).with_name(name).read_bytes() for name in SHARED_SOURCES)
        return super()._index_key(signature, codegen), hashlib.sha256(sources).hexdigest()

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba would first import its whole library and scipy.linalg, which compiled kernels never call.
        context = copy.copy(context)
        context.refresh = lambda: None
        return super().load_overload(signature, context)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, keep the result on disk, and release the GIL while running."""
    compiled: Any = njit(nogil=True, **OPTIONS)(function)
    with suppress(RuntimeError):  # with no writable folder, each run compiles afresh
        compiled._cache = KernelCache(function)
    return compiled


@intrinsic
def keep_loops_rolled(typing: Any) -> Any:
    """Stop LLVM from unrolling the caller's loops. They are short, so unrolling slows both them and the compiler."""
    return types.void(), lambda context, builder, signature, values: builder.function.attributes.add("optsize")
