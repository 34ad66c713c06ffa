"""How the package compiles its loops.

The search allocates nothing: callers pass in their scratch arrays. That lets numba drop reference
counting (`_nrt=False`), which would cost more than a partial correlation does, and it compiles sooner.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import cgutils
from numba.extending import intrinsic, overload, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile on first call, keep the result on disk, and release the GIL."""
    return cast(Function, numba.njit(cache=True, nogil=True, **OPTIONS)(function))


def numeric_kernel(function: Function) -> Function:
    """A kernel that passes over whole columns. It may allocate, and its sums are reordered to vectorise."""
    flags = {"reassoc", "contract", "nsz"}  # NaN and infinity still work
    options = OPTIONS | {"_nrt": True}
    return cast(Function, numba.njit(cache=True, nogil=True, fastmath=flags, **options)(function))


def step(function: Function) -> Function:
    """Mark a part of a kernel. It is compiled into kernels, and stays plain Python for other callers."""
    return cast(Function, register_jitable(**OPTIONS)(function))


def inline_step(function: Function) -> Function:
    """A `step` in an inner loop, where passing its arrays would cost more than its work."""
    return cast(Function, register_jitable(forceinline=True, **OPTIONS)(function))


def pasted_step(function: Function) -> Function:
    """A step whose source is pasted into its compiled callers.

    For one that returns a slice, which needs reference counts otherwise, and for one that would only add
    a layer around a large callee, which LLVM would optimise once more.
    """
    return cast(Function, numba.njit(inline="always")(function))


def inner_kernel(function: Function) -> Function:
    """A kernel that only compiled code calls. It needs no wrapper for Python, which is slow to compile."""
    return cast(Function, numba.njit(cache=True, no_cpython_wrapper=True, **OPTIONS)(function))


def address_of(compiled: Any, *examples: Any) -> int:
    """Compile a kernel for arguments like these, and return where its code is, for `call_at`."""
    types = tuple(map(numba.typeof, examples))
    compiled.compile(types)
    result = compiled.overloads[types]
    return int(result.library.get_pointer_to_function(result.fndesc.llvm_func_name))


@intrinsic
def call_at(_: Any, address: Any, like: Any, arguments: Any) -> Any:
    """In compiled code, call the kernel at an address. Its result has the type of `like`.

    An ordinary call makes numba copy the callee into the caller and optimise it again, at every level. For a
    large kernel that takes several times as long as compiling it did.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convention, types = context.call_conv, tuple(arguments)
        callee = builder.inttoptr(values[0], convention.get_function_type(like, types).as_pointer())
        status, result = convention.call_function(builder, callee, like, types, cgutils.unpack_tuple(builder, values[2]))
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

    def __call__(self, state_type: type) -> Callable[[Function], Function]:
        def register(family_kernel: Function) -> Function:
            self.kernels[state_type] = family_kernel
            return family_kernel

        return register
