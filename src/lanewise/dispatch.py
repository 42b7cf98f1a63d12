"""The slow path of a call: finds, loads or compiles the specialization, and arranges that the next call is fast.

A kernel's specializations form a chain, the most recently needed first. Each entry point takes the calls that it
matches and passes on the rest, and the last passes them here.
"""

from __future__ import annotations

import ctypes
import inspect
import sys
import warnings
import weakref
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, cast

from lanewise.errors import CompileError, WrapWarning
from lanewise.frontend.paths import Path
from lanewise.numeric.kinds import Kind, kind_of
from lanewise.runtime import compiled as disk
from lanewise.runtime.calls import BIND, BinderState, weakly, words
from lanewise.runtime.compiled import Compiled
from lanewise.runtime.fingerprints import fingerprint
from lanewise.runtime.loader import runtime_address
from lanewise.runtime.lock import compiling
from lanewise.runtime.processor import chosen_model
from lanewise.runtime.specialization import Call, Specialization

if TYPE_CHECKING:
    from lanewise.frontend.translation import Translation
    from lanewise.kernel import Kernel
    from lanewise.pipeline import Optimized

_LONGEST_CHAIN = 64
_ATTEMPTS = 4


class Dispatcher:
    def __init__(self, kernel: Kernel[..., Any]) -> None:
        # Nothing here points back at its owner strongly, so dropping a kernel frees its code at once.
        self._kernel = cast("Kernel[..., Any]", weakref.proxy(kernel))
        self._fallback = weakly(kernel.__call__)
        self._function = kernel.definition.function
        self._signature = inspect.signature(self._function, follow_wrapped=False)
        # None is ever dropped, since another thread may be running it.
        self._known: dict[tuple[tuple[Kind, ...], bool], list[Specialization]] = {}
        self._chain: list[Specialization] = []
        self._variable: frozenset[Path] = frozenset()  # captures that have been seen to change
        self._warned: set[tuple[str, str, int]] = set()
        self._on_miss, self._on_overlap = weakly(self._miss), weakly(self._overlap)
        self._binder: _Binder | None = None
        self._needs_binder = self._function.__code__.co_kwonlyargcount > 0
        self._is_variadic = bool(self._function.__code__.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS))

    def prepare(self, given: Sequence[object], keywords: Mapping[str, object]) -> Callable[[], Any]:
        """Takes a call as the user made it, and returns it ready to run."""
        arguments = self.bind(given, keywords)
        self._needs_binder |= bool(keywords) or len(given) != len(arguments)
        return self._prepare_bound(arguments)

    def inspect(self, given: Sequence[object], keywords: Mapping[str, object]) -> Optimized:
        arguments = self.bind(given, keywords)
        try:
            with compiling():
                return self._optimize(arguments, self.kinds(arguments), overlapping=False)
        except CompileError as error:
            raise error.with_traceback(None) from None

    def translated(self, arguments: Sequence[object]) -> Translation:
        from lanewise.frontend.translate import translate

        return translate(self._kernel.definition, arguments, self.kinds(arguments))

    def _miss(self, /, *given: object, **keywords: object) -> object:
        try:
            is_bound = not keywords and len(given) == len(self._signature.parameters)
            call = self._prepare_bound(given) if is_bound else self.prepare(given, keywords)
        except CompileError as error:
            raise error.with_traceback(None) from None
        return call()

    def _overlap(self, /, *arguments: object) -> object:
        with compiling():
            cautious = self._specialization(arguments, overlapping=True)
            self._specialization(arguments, overlapping=False).set_overlapping(cautious.front)
        return cautious(*arguments)

    def bind(self, given: Sequence[object], keywords: Mapping[str, object]) -> list[object]:
        """An argument for each parameter, in the order of the code object's variables."""
        try:
            bound = self._signature.bind(*given, **keywords)
        except TypeError as error:
            raise TypeError(f"{self._function.__qualname__}() {error}") from None
        bound.apply_defaults()
        return [bound.arguments[name] for name in self._function.__code__.co_varnames[: len(bound.arguments)]]

    def kinds(self, arguments: Sequence[object]) -> tuple[Kind, ...]:
        kinds = []
        code = self._function.__code__
        for name, argument in zip(code.co_varnames, arguments, strict=False):
            try:
                kinds.append(kind_of(argument))
            except CompileError as error:
                cause = f"argument `{name}` of {code.co_qualname}: {error.cause}"
                raise CompileError(cause, fix=error.fix, filename=code.co_filename, line=code.co_firstlineno) from None
        return tuple(kinds)

    def _prepare_bound(self, arguments: Sequence[object]) -> Callable[[], Any]:
        with compiling():
            specialization = self._specialization(arguments, overlapping=False)
            if not self._is_variadic:  # an entry point can't tell `f((1, 2))` from `f(1, 2)`
                self._put_first(specialization)
        return partial(specialization, *arguments)

    def _specialization(self, arguments: Sequence[object], overlapping: bool) -> Specialization:
        kinds = self.kinds(arguments)
        candidates = self._known.setdefault((kinds, overlapping), [])
        for candidate in reversed(candidates):
            if candidate.renew(arguments, kinds):
                return candidate
        for _ in range(_ATTEMPTS):  # another thread may rebind a capture while we compile
            if candidates:
                self._variable = self._variable.union(candidates[-1].changed_constants(arguments))
            compiled = self._load_or_compile(arguments, kinds, overlapping)
            self._warn(compiled)
            miss = self._on_overlap if overlapping else self._on_miss
            candidates.append(Specialization(compiled, self._function, miss, self._on_overlap))
            if candidates[-1].renew(arguments, kinds):
                return candidates[-1]
        raise CompileError(
            f"a value that {self._function.__qualname__} reads from outside changes each time it is looked at",
            fix="pass it as an argument",
        )

    def _warn(self, compiled: Compiled) -> None:
        for message, file, line in compiled.warnings:
            if (message, file, line) not in self._warned:
                warnings.warn_explicit(message, WrapWarning, file, line)
                self._warned.add((message, file, line))

    def _load_or_compile(self, arguments: Sequence[object], kinds: Sequence[Kind], overlapping: bool) -> Compiled:
        options = self._kernel.options
        request = fingerprint((self._function, options, tuple(kinds), self._variable, overlapping, chosen_model()))
        if options.cache and (compiled := disk.load(request, self._function, arguments)):
            return compiled
        compiled = self._optimize(arguments, kinds, overlapping).compiled()
        if options.cache:
            disk.store(request, compiled)
        return compiled

    def _optimize(self, arguments: Sequence[object], kinds: Sequence[Kind], overlapping: bool) -> Optimized:
        if self._kernel.options.target == "vulkan":
            from lanewise.gpu.pipeline import Offloaded

            return Offloaded(self._kernel, arguments, kinds, self._variable, overlapping)
        from lanewise.pipeline import Optimized

        return Optimized(self._kernel, arguments, kinds, self._variable, overlapping)

    def _put_first(self, specialization: Specialization) -> None:
        others = [link for link in self._chain if link is not specialization]
        self._chain = [specialization, *others[: _LONGEST_CHAIN - 1]]
        # Back to front, so that a thread which is on its way through never meets a cycle.
        following: Call = self._on_miss
        for link in reversed(self._chain):
            link.set_next(following)
            following = link.front
        self._needs_binder |= following is not specialization
        if self._needs_binder:
            self._binder = self._binder or _Binder(self._signature, self._fallback)
            self._binder.state[BinderState.NEXT] = id(following)
            self._kernel.point_at(runtime_address(BIND), self._binder.state)
        else:
            self._kernel.point_like(specialization)


class _Binder:
    """The state of the native code that handles keywords and defaults."""

    def __init__(self, signature: inspect.Signature, fallback: Call) -> None:
        parameters = signature.parameters.values()
        names = [0 if each.kind is each.POSITIONAL_ONLY else id(sys.intern(each.name)) for each in parameters]
        defaults = [0 if each.default is each.empty else id(each.default) for each in parameters]
        self._kept = (signature, fallback, words(names), words(defaults))
        self.state = words([0] * BinderState.WORDS)
        self.state[BinderState.FALLBACK] = id(fallback)
        self.state[BinderState.COUNT] = len(parameters)
        self.state[BinderState.POSITIONAL] = sum(each.kind is not each.KEYWORD_ONLY for each in parameters)
        self.state[BinderState.NAMES] = ctypes.addressof(self._kept[2])
        self.state[BinderState.DEFAULTS] = ctypes.addressof(self._kept[3])
