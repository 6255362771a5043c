"""The one decorator that compiles kernels."""

from collections.abc import Callable
from typing import Any, TypeVar, overload

import numba

from dragoman.core.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(
    *, allocates: bool = ..., inline: bool = ..., inner: bool = ..., reorder_sums: bool = ...
) -> Callable[[Function], Function]: ...
def kernel(
    function: Function | None = None,
    /,
    *,
    allocates: bool = False,
    inline: bool = False,
    inner: bool = False,
    reorder_sums: bool = False,
) -> Function | Callable[[Function], Function]:
    """Compile a function on its first call; it runs without the GIL and is cached on disk.

    A plain kernel counts no references, which makes bundles of arrays free to pass, but it may
    not create, return or slice-assign an array. Let the Python caller allocate.

    Args:
        allocates: Count references, so that the kernel may create and return arrays.
        inline: Copy the body into its callers. Implies `inner`.
        inner: Only other kernels call it. No Python wrapper is built, so it compiles faster.
        reorder_sums: Let floating-point sums vectorise. Results still repeat on one machine.
    """
    from_python = not (inner or inline)

    def decorate(function: Function) -> Function:
        dispatcher = numba.njit(
            function,
            nogil=True,
            error_model="numpy",
            fastmath={"reassoc", "contract"} if reorder_sums else False,
            forceinline=inline,
            no_cpython_wrapper=not from_python,
            no_cfunc_wrapper=True,
            _nrt=allocates,
        )
        if not numba.config.DISABLE_JIT:
            dispatcher._cache = KernelCache(function)
            # It would search every installed package for extensions, which no kernel uses.
            dispatcher._compilation_chain_init_hook = lambda: None
            if not from_python:
                dispatcher._compile_for_args = _refuse_python_call
        return dispatcher

    return decorate if function is None else decorate(function)


def _refuse_python_call(*_arguments: Any, **_keywords: Any) -> None:
    # Numba would jump to the wrapper that was never built.
    raise TypeError("an inner or inline kernel can be called only from another kernel")
