"""The kernel language. This is the one module that imports Taichi, and the one that touches its internals.

Kernel code is annotated with the aliases below. They document and satisfy mypy; Taichi never sees them, except `Ref`.
"""

import contextlib
import ctypes
import functools
import gc
import inspect
import os
import textwrap
import weakref
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from tachphys.device import source  # noqa: F401 (so that it is read before the kernel code)
from tachphys.device.compiler import compiler

# Without the first, starting Taichi posts an identifier to a server.
os.environ["TI_SKIP_VERSION_CHECK"] = "ON"
os.environ.setdefault("ENABLE_TAICHI_HEADER_PRINT", "False")
os.environ.setdefault("ENABLE_QUADRANTS_HEADER_PRINT", "False")
if "HOME" not in os.environ and os.name == "posix":  # as in some services; Taichi would abort
    os.environ["HOME"] = os.path.expanduser("~").replace("~", "/")  # noqa: PTH111 (Path's raises for an unknown user)

_FORK = compiler() == "quadrants"
if _FORK and not TYPE_CHECKING:
    import quadrants as taichi
    from quadrants._lib import core
    from quadrants.lang import impl, matrix
    from quadrants.lang.ast.ast_transformers.call_transformer import CallTransformer
    from quadrants.lang.expr import Expr
else:
    import taichi
    from taichi._lib import core
    from taichi.lang import impl, kernel_impl, matrix
    from taichi.lang.ast.ast_transformer_utils import ASTTransformerContext
    from taichi.lang.expr import Expr

ti: Any = taichi
HAS_ROUTINES = not _FORK
CACHE_SWITCH = "QD_OFFLINE_CACHE" if _FORK else "TI_OFFLINE_CACHE"
CACHE_PATH = f"{CACHE_SWITCH}_FILE_PATH"
_NOWHERE = core.DebugInfo("")

Real: TypeAlias = Any
Int: TypeAlias = Any
Bool: TypeAlias = Any
Vec: TypeAlias = Any
Mat: TypeAlias = Any
Quat: TypeAlias = Any
"""w, x, y, z."""
Struct: TypeAlias = Any

FEW_THREADS = 256
"""Under Vulkan a loop whose length is not a constant starts 131,072 threads. Short loops share this many instead."""

OPTIONS = {
    "log_level": ti.ERROR,
    # Positions rely on the order of additions, and failures on NaN staying NaN.
    "fast_math": False,
    # LLVM and the drivers redo what these passes do, in a fraction of the time.
    "advanced_optimization": False,
    "cfg_optimization": False,
    # Caching loop invariants gives stale reads in nested loops.
    "cache_loop_invariant_global_vars": False,
    # Blocks of work are handed out as threads fall idle: pairs of bodies differ widely in cost.
    "make_cpu_multithreading_loop": False,
    "default_cpu_block_dim": 128,
    "unrolling_limit": 0,
}
UNIT_ADDRESS = 0x7AC4F150
"""Stands in the IR for the function that calls a unit: see `native`."""

Function = TypeVar("Function", bound=Callable[..., Any])


class _Reference:
    """Marks an argument that is passed by reference."""


Ref: TypeAlias = Any
globals()["Ref"] = _Reference


def func(function: Function) -> Function:
    """Compile a function into the kernels that call it."""
    function.__annotations__ = {
        name: ti.template() for name, annotation in function.__annotations__.items() if annotation is _Reference
    }
    return cast(Function, ti.func(function))


def routine(function: Function) -> Function:
    """Compile `function(reals, ints, i)` as a real function that is not inlined, for the CPU only.

    A kernel reloads its arrays' addresses after every store, which might alias them, and that stops LLVM vectorising.
    A routine has its own copy of them. Use at most one in a kernel: with two, Taichi's cache misses at random.
    """
    array = ti.types.ndarray(ndim=1)
    function.__annotations__ = {"reals": array, "ints": array, "i": ti.i32}
    return cast(Function, ti.real_func(function))


def let(value: Any) -> Any:
    """Evaluate an expression once, here, into a variable of the kernel being built."""
    return impl.expr_init(value)


def inline(function: Function) -> Function:
    """Let kernel code call plain Python, which gets symbolic values by reference."""
    cast(Any, function)._is_wrapped_kernel = False  # silences Taichi's warning about foreign functions
    return function


def formula(function: Function) -> Function:
    """Like `func` for code with no branch or loop on device values, and many times quicker to compile.

    The body runs as plain Python on symbolic values, so Taichi need not parse it again at every call.
    """

    @functools.wraps(function)
    def traced(*arguments: Any) -> Any:
        result = function(*(let(a) if isinstance(a, Expr) else a for a in arguments))
        return let(result) if isinstance(result, Expr) else result

    return cast(Function, inline(traced))


def _raw(integer: Any) -> Any:
    return integer.ptr if isinstance(integer, Expr) else core.make_const_expr_int(ti.i32, integer)


def _wrapped(raw: Any) -> Any:
    """Like `Expr(raw)`, at a fifth of the cost. Building a large kernel does this a hundred thousand times."""
    raw.type_check(impl.get_runtime().prog.config())
    expression = Expr.__new__(Expr)
    expression.ptr, expression.dbg_info, expression.ptr_type_checked = raw, None, True
    return expression


def at(container: Any, *indices: Any) -> Any:
    """`container[indices]`, for use inside a formula."""
    runtime = impl.get_runtime()
    group = core.ExprGroup()
    for index in indices:
        group.push_back(_raw(index))
    return _wrapped(runtime.compiling_callable.ast_builder().expr_subscript(container.ptr, group, _NOWHERE))


def offset_from(start: Any, offset: Any) -> Any:
    """`start + offset`, for integers."""
    return _wrapped(core.expr_add(_raw(start), _raw(offset)))


def tensor(entries: Sequence[Any]) -> Any:
    """A vector from a list, or a matrix from a list of rows, for use inside a formula."""
    return matrix.make_matrix(list(entries))


class CompileTimeObject:
    """A Python object that kernel code may bind to a name and pass to functions."""

    _data_oriented = True


class Bundle(CompileTimeObject):
    """Named kernel variables that travel together, by reference."""

    def __init__(self, values: dict[str, Any]) -> None:
        self.__dict__.update({name: let(value) for name, value in values.items()})


@inline
def bundle(**values: Any) -> Struct:
    return Bundle(values)


class Place(Expr):  # type: ignore[misc]
    """A scalar, vector or matrix kept in consecutive slots of a flat array, which can be assigned as a whole.

    `+=` on it is a plain read and write. Code that needs an atomic operation calls one by name.
    """

    def __init__(self, slots: Sequence[Any], shape: tuple[int, ...]) -> None:
        self._slots, self._shape = slots, shape
        if len(shape) == 2:
            value = tensor([list(slots[k : k + shape[1]]) for k in range(0, len(slots), shape[1])])
        else:
            value = tensor(slots) if shape else slots[0]
        super().__init__(value)

    def _assign(self, value: Any) -> None:
        value = let(value)
        for k, slot in enumerate(self._slots):
            index = divmod(k, self._shape[1]) if len(self._shape) == 2 else (k,)
            slot._assign(at(value, *index) if value.is_tensor() else value)

    def _augassign(self, value: Any, operator: str) -> None:
        method = {"Add": "__add__", "Sub": "__sub__", "Mult": "__mul__", "BitOr": "__or__"}[operator]
        self._assign(getattr(Expr(self), method)(value))


@contextlib.contextmanager
def _no_collection() -> Iterator[None]:
    """Building a kernel makes millions of small objects, which the garbage collector would go through many times."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class ArrayKernel:
    """A kernel whose arguments are all device arrays, launched without Taichi's checks, which cost 100 µs a call."""

    guard: ClassVar[Callable[[], None] | None] = None
    """Called before every launch of any kernel."""

    def __init__(self, function: Callable[..., Any], *, returns_int: bool = False, polish: bool = False) -> None:
        """`polish` turns on Taichi's own optimiser, which gains a tenth in speed and is slow on large kernels."""
        self._polish = polish
        names = inspect.signature(function).parameters
        function.__annotations__ = dict.fromkeys(names, ti.types.ndarray(ndim=1))
        if returns_int:
            function.__annotations__["return"] = ti.i32
        self._kernel, self._returns_int = ti.kernel(function)._primal, returns_int
        if _FORK:  # it sets this only in the launch that is bypassed here
            self._kernel.raise_on_templated_floats = False
        self._program: Any = None

    @property
    def is_compiled(self) -> bool:
        return self._program is not None

    def compile(self, *arrays: Any) -> None:
        """Build it, or fetch it from the cache on disk. The last of the work is only done at its first launch."""
        program = impl.get_runtime().prog
        with _no_collection():
            key = self._kernel.ensure_compiled(*arrays)
        self._built = (self._kernel.materialized_kernels if _FORK else self._kernel.compiled_kernels)[key]
        program.config().advanced_optimization = self._polish
        try:
            compiled = program.compile_kernel(program.config(), program.get_device_caps(), self._built)
            self._compiled = compiled.compiled_kernel_data if _FORK else compiled
        finally:
            program.config().advanced_optimization = False
        self._program = weakref.proxy(program)

    def __call__(self, *arrays: Any) -> int:
        if ArrayKernel.guard:
            ArrayKernel.guard()
        context = self._built.make_launch_context()
        for k, array in enumerate(arrays):
            context.set_arg_ndarray(k if _FORK else (k,), array.arr)
        self._program.launch_kernel(self._compiled, context)
        if not self._returns_int:
            return 0
        self._program.synchronize()
        return int(context.get_struct_ret_int((0,)))


def python_function(value: Any) -> Any:
    """What was decorated with `func` or `formula`. Anything else is returned as it is."""
    return inspect.unwrap(value) if inspect.isfunction(value) else value


def call_unit(*integers: Int) -> None:
    given = core.ExprGroup()
    for integer in integers:
        given.push_back(let(integer).ptr)
    builder = impl.get_runtime().compiling_callable.ast_builder()
    builder.insert_external_func_call(UNIT_ADDRESS, "", "", "", given, core.ExprGroup(), _NOWHERE)


def start_for_lowering(precision: str) -> None:
    gc.disable()
    real = ti.f32 if precision == "single" else ti.f64
    ti.init(ti.cpu, default_fp=real, cpu_max_num_threads=2, print_kernel_llvm_ir=True, **OPTIONS)


def lower_to_files(function: Callable[..., Any]) -> None:
    """Has Taichi write the IR of `function(reals, ints, *integers)` to the working folder."""
    reals, ints, *integers = inspect.signature(function).parameters
    function.__annotations__ = dict.fromkeys((reals, ints), ti.types.ndarray(ndim=1)) | dict.fromkeys(integers, ti.i32)
    kernel, program = ti.kernel(function)._primal, impl.get_runtime().prog
    arrays = ti.ndarray(impl.get_runtime().default_fp, 1), ti.ndarray(ti.i32, 1)
    built = kernel.compiled_kernels[kernel.ensure_compiled(*arrays, *[0] * len(integers))]
    program.compile_kernel(program.config(), program.get_device_caps(), built)


def kernel_cache_folder() -> Path | None:
    """Where compiled kernels will be kept between runs. None if the user has turned that off."""
    if os.environ.get(CACHE_SWITCH) == "0":
        return None
    return Path(os.environ.get(CACHE_PATH) or core.CompileConfig().offline_cache_file_path)


def runs_on_cpu() -> bool:
    return bool(impl.get_runtime().prog.config().arch == ti.cpu)


def cpu_threads() -> int:
    return int(impl.get_runtime().prog.config().cpu_max_num_threads)


def host_address(array: Any) -> int:
    """Where a device array starts, if the device is the CPU."""
    return int(impl.get_runtime().prog.get_ndarray_data_ptr_as_int(array.arr))


def host_view(array: Any, dtype: type) -> NDArray[Any] | None:
    """A flat device array as a NumPy array on the same memory, if the device is the CPU."""
    if not runs_on_cpu():
        return None
    size = array.shape[0] * np.dtype(dtype).itemsize
    memory: Any = (ctypes.c_char * size).from_address(host_address(array))
    memory.owner = array  # so that no view outlives it
    return np.frombuffer(memory, dtype)


def zeros(dtype: Any, size: int) -> Any:
    """A flat device array. On the CPU its pages come fresh from the system, and take no memory until written."""
    if _FORK or not runs_on_cpu():
        return ti.ndarray(dtype, size)
    array, program = ti.ndarray(dtype, 1), impl.get_runtime().prog
    unfilled = program.create_ndarray(array.dtype, (size,), layout=core.Layout.NULL, zero_fill=False, dbg_info=_NOWHERE)
    program.delete_ndarray(array.arr)
    array.arr, array.shape = unfilled, (size,)
    return array


def cuda_address(array: Any) -> int:
    """Where a device array starts, or 0 if the backend is not CUDA."""
    program = impl.get_runtime().prog
    return int(program.get_ndarray_data_ptr_as_int(array.arr)) if program.config().arch == ti.cuda else 0


def _brief_position(context: Any, node: Any) -> str:
    return f'File "{context.file}", line {node.lineno + context.lineno_offset}:\n'


if _FORK and not TYPE_CHECKING:
    # Quadrants would unpack any dataclass passed to a call, even to `isinstance`, and stages are dataclasses.
    CallTransformer._expand_Call_dataclass_args = staticmethod(lambda context, arguments, **_: ((), tuple(arguments)))
else:
    # Even for a kernel in its cache, Taichi lays out an underlined source excerpt for every syntax node, rereads and
    # rewraps a function's source at every call, and searches all modules for a class around each function.
    ASTTransformerContext.get_pos_info = _brief_position
    kernel_impl.getsourcelines = functools.cache(kernel_impl.getsourcelines)
    kernel_impl.getsourcefile = functools.cache(kernel_impl.getsourcefile)
    kernel_impl.textwrap = SimpleNamespace(
        fill=lambda line, **_: line.rstrip(), dedent=functools.cache(textwrap.dedent)
    )
    kernel_impl._inside_class = lambda level_of_class_stackframe: False
    # Without this, a `func` that a `routine` calls is built into the kernel instead.
    kernel_impl.Kernel.ast_builder = lambda self: impl.get_runtime().compiling_callable.ast_builder()
