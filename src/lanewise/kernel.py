"""The decorator, and the kernel that it makes of a function."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterable
from types import FunctionType
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, ParamSpec, TypeVar, overload

from lanewise.errors import CompileError
from lanewise.frontend.source import Definition
from lanewise.runtime.calls import NativeCallable, vectorcalled
from lanewise.runtime.lock import compiling

if TYPE_CHECKING:
    from pathlib import Path

    from lanewise.dispatch import Dispatcher
    from lanewise.explain import Explanation
    from lanewise.profiling.guidance import Guidance
    from lanewise.profiling.profile import Profile
    from lanewise.profiling.profiler import Profiler

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

# Why each can be left out.
_NUMBA_OPTIONS = {
    "nopython": "kernels are always compiled",
    "forceobj": "kernels are always compiled; a function that needs Python objects should have no decorator",
    "looplift": "kernels are always compiled whole",
    "nogil": "the GIL is released for any long call",
    "parallel": "a loop over lw.prange always runs on threads: write that in place of numba.prange",
    "boundscheck": "indices are always checked",
    "error_model": "errors are always those of the undecorated function",
    "inline": "calls are always inlined",
    "forceinline": "calls are always inlined",
    "locals": "a variable has the type of its value: write total = np.float32(0)",
    "debug": "kernel.py_func and LANEWISE_DISABLE_JIT=1 let a debugger step through the function",
    "writable_args": 'the arrays that the function stores to come after "->" in its layout',
}


class Options(NamedTuple):
    fastmath: bool
    simd: bool
    cache: bool
    target: str
    guidance: Guidance | None = None


@vectorcalled
class Kernel(NativeCallable, Generic[_Parameters, _Result]):
    """A function that is compiled when first called, once for each set of argument types."""

    __name__: str
    __qualname__: str

    def __init__(self, function: FunctionType, options: Options) -> None:
        functools.update_wrapper(self, function)
        self.definition = Definition(function, options.fastmath)
        self.options = options
        self._made_dispatcher: Dispatcher | None = None
        self._profiler: Profiler | None = None
        self._disabled = os.environ.get("LANEWISE_DISABLE_JIT", "0") not in ("", "0")

    @property
    def py_func(self) -> Callable[_Parameters, _Result]:
        """The undecorated function."""
        return self.definition.function

    def __call__(self, /, *arguments: _Parameters.args, **keywords: _Parameters.kwargs) -> _Result:
        # Only the first call comes here. It points this object at native code, which takes the later ones.
        if self._disabled:
            return self.py_func(*arguments, **keywords)
        try:
            call = self._dispatcher.prepare(arguments, keywords)
        except CompileError as error:
            raise error.with_traceback(None) from None
        result: _Result = call()
        return result

    def explain(self, /, *arguments: _Parameters.args, **keywords: _Parameters.kwargs) -> Explanation:
        """What is done with each loop, for arguments of these types."""
        return self._dispatcher.inspect(arguments, keywords).explanation()

    def ir(self, /, *arguments: _Parameters.args, **keywords: _Parameters.kwargs) -> str:
        """The optimized IR for arguments of these types, as LLVM text."""
        return self._dispatcher.inspect(arguments, keywords).ir()

    def asm(self, /, *arguments: _Parameters.args, **keywords: _Parameters.kwargs) -> str:
        """The assembly code for arguments of these types."""
        return self._dispatcher.inspect(arguments, keywords).assembly()

    def profile(self, /, *arguments: _Parameters.args, **keywords: _Parameters.kwargs) -> Profile:
        """Runs the kernel once, and counts its branches, trips and fixed-point quantizations."""
        if self._profiler is None:
            with compiling():
                from lanewise.profiling.profiler import Profiler

                self._profiler = Profiler(self)
        return self._profiler.run(arguments, keywords)

    def export(
        self, folder: str | os.PathLike[str], /, *arguments: object, target: str, **keywords: object
    ) -> list[Path]:
        """Writes the kernel, for arguments of these types, as files for another target. Returns their paths."""
        from lanewise.export import export

        return export(self, folder, arguments, keywords, target)

    @property
    def _dispatcher(self) -> Dispatcher:
        with compiling():
            from lanewise.dispatch import Dispatcher

            self._made_dispatcher = self._made_dispatcher or Dispatcher(self)
            return self._made_dispatcher

    def __get__(self, instance: object, owner: type | None = None) -> Callable[..., _Result]:
        return self if instance is None else BoundKernel(self, instance)

    def __reduce__(self) -> str | tuple[Any, ...]:
        from lanewise.pickling import is_importable, reduce_by_value

        return self.__qualname__ if is_importable(self) else reduce_by_value(self)

    def __deepcopy__(self, memo: object) -> Kernel[_Parameters, _Result]:
        return self

    def __repr__(self) -> str:
        return f"<lanewise kernel {self.__qualname__}>"


class BoundKernel(functools.partial[Any]):
    """A kernel that is a method, with its instance. Unlike a plain bound method, it passes that on to `explain` too."""

    def __getattr__(self, name: str) -> Any:
        member = getattr(self.func, name)
        if name == "export":
            return lambda folder, /, *others, **named: member(folder, *self.args, *others, **named)
        return functools.partial(member, *self.args) if name in ("explain", "ir", "asm", "profile") else member

    def __reduce__(self) -> tuple[Any, ...]:
        return BoundKernel, (self.func, *self.args)


@overload
def jit(
    function: Callable[_Parameters, _Result],
    /,
    *,
    fastmath: bool = False,
    simd: bool = True,
    cache: bool = True,
    profile: Profile | str | os.PathLike[str] | None = None,
) -> Kernel[_Parameters, _Result]: ...
@overload
def jit(
    *,
    fastmath: bool = False,
    simd: bool = True,
    target: Literal["cpu", "vulkan"] = "cpu",
    cache: bool = True,
    profile: Profile | str | os.PathLike[str] | None = None,
) -> Callable[[Callable[_Parameters, _Result]], Kernel[_Parameters, _Result]]: ...
def jit(
    function: object = None,
    /,
    *,
    fastmath: bool = False,
    simd: bool = True,
    target: str = "cpu",
    cache: bool = True,
    profile: object = None,
    **unknown: object,
) -> Any:
    """Compiles a function to machine code that gives the same answer.

    `fastmath` allows floats to be reordered and fused, `simd=False` turns the vectorizer off, and `cache=False` keeps
    the code off the disk. With `target="vulkan"`, `prange` loops run on a GPU. `profile` is a `lw.Profile` of this
    function, or the path of a saved one, whose counts then guide the compiler.
    """
    if isinstance(function, str | list | tuple) or hasattr(function, "return_type"):
        raise TypeError("lw.jit takes no signature: write plain @lw.jit, and each call's types are compiled for")
    refuse_options("lw.jit", unknown)
    if target not in ("cpu", "vulkan"):
        raise ValueError(f'lw.jit has no target {target!r}; use "cpu" or "vulkan"')
    options = Options(bool(fastmath), bool(simd), bool(cache), target)
    decorate = functools.partial(_kernel, options=options, profile=profile)
    return decorate if function is None else decorate(function)


def refuse_options(decorator: str, names: Iterable[str]) -> None:
    """One message names them all, so that one edit is enough."""
    advice = {name: f": leave it out, since {reason}" for name, reason in _NUMBA_OPTIONS.items()}
    if problems := [f"{decorator} has no option {name!r}{advice.get(name, '')}" for name in names]:
        raise TypeError("\n".join(problems))


def _kernel(function: object, options: Options, profile: object = None) -> Any:
    if isinstance(function, staticmethod):
        return staticmethod(_kernel(function.__func__, options, profile))
    function = getattr(function, "py_func", function)  # a kernel of ours, or of Numba's
    if not isinstance(function, FunctionType):
        raise TypeError(f"lw.jit compiles a function made by def or lambda, not a {type(function).__name__}")
    if profile is not None:
        from lanewise.profiling.guidance import Guidance

        options = options._replace(guidance=Guidance.of(profile, function))
    if options.target == "vulkan":
        from lanewise.gpu.kernel import GpuKernel

        return GpuKernel(function, options)
    return Kernel(function, options)


def prange(*bounds: int) -> range:
    """A `range` whose iterations don't depend on each other, so that a kernel may run them on several threads."""
    return range(*bounds)
