"""How the package compiles its loops.

The search allocates nothing: callers pass in their scratch arrays. That lets numba drop reference
counting (`_nrt=False`), which would cost more than a partial correlation does, and it compiles sooner.
"""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, cast

import numba
from numba._dispatcher import compute_fingerprint
from numba.core import cgutils
from numba.extending import intrinsic, overload, register_jitable

OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

_ADDRESSES: dict[tuple[Any, bytes], int] = {}


def _compiled[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    dispatcher = numba.njit(**OPTIONS | options)(function)
    with suppress(RuntimeError):  # where no folder is writable, each process compiles in memory
        dispatcher.enable_caching()
    dispatcher.compile = _without_collections()(dispatcher.compile)
    return cast(Function, dispatcher)


@contextmanager
def _without_collections() -> Iterator[None]:
    """Compiling makes millions of objects, and looking among them for garbage would add a seventh to it."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first call, keep the result on disk, and release the GIL."""
    return _compiled(function, nogil=True)


def numeric_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that passes over whole columns. It may allocate, and its sums are reordered to vectorise."""
    flags = {"reassoc", "contract", "nsz"}  # NaN and infinity still work
    return _compiled(function, nogil=True, fastmath=flags, _nrt=True)


def step[Function: Callable[..., Any]](function: Function) -> Function:
    """Mark a part of a kernel. It is compiled into kernels, and stays plain Python for other callers."""
    return cast(Function, register_jitable(**OPTIONS)(function))


def inline_step[Function: Callable[..., Any]](function: Function) -> Function:
    """A `step` in an inner loop, where passing its arrays would cost more than its work."""
    return cast(Function, register_jitable(forceinline=True, **OPTIONS)(function))


def pasted_step[Function: Callable[..., Any]](function: Function) -> Function:
    """A step whose source is pasted into its compiled callers.

    For one that returns a slice, which needs reference counts otherwise, and for a part of one kernel that
    Python never runs: as a function of its own, it would be optimised twice.
    """
    return cast(Function, numba.njit(inline="always")(function))


def inner_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that only compiled code calls. It needs no wrapper for Python, which is slow to compile."""
    return _compiled(function, no_cpython_wrapper=True)


def address_of(compiled: Any, *examples: Any) -> int:
    """Compile a kernel for arguments like these, and return where its code is, for `call_at`."""
    key = (compiled, compute_fingerprint(examples))  # of their types, which take long to work out
    if key not in _ADDRESSES:
        types = tuple(map(numba.typeof, examples))
        compiled.compile(types)
        result = compiled.overloads[types]
        _ADDRESSES[key] = result.library.get_pointer_to_function(result.fndesc.llvm_func_name)
    return _ADDRESSES[key]


@intrinsic
def call_at(_: Any, address: Any, like: Any, arguments: Any) -> Any:
    """In compiled code, call the kernel at an address. Its result has the type of `like`.

    An ordinary call makes numba copy the callee into the caller and optimise it again, at every level. For a
    large kernel that takes several times as long as compiling it did.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convention, types = context.call_conv, tuple(arguments)
        callee = builder.inttoptr(values[0], convention.get_function_type(like, types).as_pointer())
        status, result = convention.call_function(
            builder, callee, like, types, cgutils.unpack_tuple(builder, values[2])
        )
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return result

    return like(address, like, arguments), emit


class Dispatch:
    """Makes `function(state, …)`, in compiled code, the kernel that is registered for the state's `NamedTuple`.

    Passing the kernel as an argument would do the same, but would defeat numba's disk cache.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.kernels: dict[type, Any] = {}

        @overload(function, jit_options=OPTIONS | {"forceinline": True}, strict=False)
        def choose(*types: Any) -> Any:
            return self.kernels[types[0].instance_class].py_func

    def __call__[Function](self, state_type: type) -> Callable[[Function], Function]:
        def register(family_kernel: Function) -> Function:
            self.kernels[state_type] = family_kernel
            return family_kernel

        return register
