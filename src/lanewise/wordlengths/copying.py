"""Copies a model with all that it reaches: functions and their globals, kernels, classes, instances and arrays.

The original is never touched, so copies can run side by side. Installed libraries are shared, not copied.
"""

from __future__ import annotations

import functools
import sys
from contextlib import suppress
from pathlib import Path
from types import CellType, FunctionType, GetSetDescriptorType, MemberDescriptorType, MethodType, ModuleType
from typing import Any, TypeVar, cast

import numpy as np

from lanewise.kernel import Kernel
from lanewise.pickling import global_names

_T = TypeVar("_T")
_MODULE_NAMES = ("__name__", "__package__", "__file__", "__loader__", "__spec__", "__builtins__")


class Copier:
    """Subclasses say what becomes of fixed-point objects, in `_leaf`."""

    def __init__(self) -> None:
        self.namespaces: dict[int, dict[str, object]] = {}  # the originals of the globals that were met, by their ids
        self._copies: dict[int, tuple[object, Any]] = {}  # the original is kept, so that its id stays its own
        self._scopes: dict[int, dict[str, object]] = {}  # the copies of modules' globals
        self._own_packages = {"__main__"}

    def copy(self, value: _T) -> _T:
        if id(value) not in self._copies:
            self._keep(value, self._make(value))
        return cast(_T, self._copies[id(value)][1])

    def _keep(self, original: object, copy: _T) -> _T:
        """Called before the parts of `copy` are filled in, since they may lead back to it."""
        return cast(_T, self._copies.setdefault(id(original), (original, copy))[1])

    def _leaf(self, value: object) -> object:
        return value.copy(order="K") if isinstance(value, np.ndarray) else value

    def _kernel(self, kernel: Kernel[..., Any], function: FunctionType) -> object:
        return type(kernel)(function, kernel.options)

    def _is_own(self, module: str | None) -> bool:
        package = (module or "").partition(".")[0]
        if package == "lanewise" or package in sys.stdlib_module_names:
            return False
        folders = Path(getattr(sys.modules.get(package), "__file__", None) or "").parts
        return package in self._own_packages or not {"site-packages", "dist-packages"}.intersection(folders)

    def _looks_into(self, module: ModuleType) -> bool:
        return self._is_own(module.__name__)

    def _make(self, value: Any) -> object:
        match value:
            case Kernel():
                self._own_packages.add((value.__module__ or "").partition(".")[0])
                return self._kernel(value, self.copy(value.definition.function))
            case FunctionType() if self._is_own(value.__module__):
                return self._function(value)
            case ModuleType() if self._looks_into(value):
                return self._module(value)
            case type() if self._is_plain(value):
                return self._class(value)
            case MethodType():
                return MethodType(self.copy(value.__func__), self.copy(value.__self__))
            case staticmethod() | classmethod():
                return type(value)(self.copy(value.__func__))
            case property():
                return property(self.copy(value.fget), self.copy(value.fset), self.copy(value.fdel))
            case functools.partial():
                return type(value)(self.copy(value.func), *self.copy(value.args), **self.copy(value.keywords))
        return self._container(value)

    def _container(self, value: Any) -> object:
        cls = type(value)
        if cls is tuple or (isinstance(value, tuple) and hasattr(value, "_fields")):
            return tuple.__new__(cls, map(self.copy, value))
        if cls is list:
            items: list[object] = self._keep(value, [])
            items += map(self.copy, value)
            return items
        if cls is dict:
            entries: dict[object, object] = self._keep(value, {})
            entries |= {key: self.copy(item) for key, item in value.items()}
            return entries
        return self._instance(value) if self._is_plain(cls) else self._leaf(value)

    def _is_plain(self, cls: type) -> bool:
        return cast(object, cls.__new__) is object.__new__ and self._is_own(cls.__module__)

    def _function(self, function: FunctionType) -> FunctionType:
        original, code = function.__globals__, function.__code__
        about_module = {name: original[name] for name in _MODULE_NAMES if name in original}
        scope = self._scopes.setdefault(id(original), about_module)
        self.namespaces[id(original)] = original
        cells = function.__closure__ or ()
        unfilled = [cell for cell in cells if id(cell) not in self._copies]
        closure = tuple(self._keep(cell, CellType()) for cell in cells)
        copy = self._keep(function, FunctionType(code, scope, function.__name__, None, closure))
        for cell in unfilled:
            with suppress(ValueError):  # it is empty
                self.copy(cell).cell_contents = self.copy(cell.cell_contents)
        for name in global_names(code):
            if name in original and name not in scope:
                scope[name] = self.copy(original[name])
        copy.__defaults__, copy.__kwdefaults__ = self.copy(function.__defaults__), self.copy(function.__kwdefaults__)
        copy.__qualname__, copy.__doc__ = function.__qualname__, function.__doc__
        return copy

    def _module(self, module: ModuleType) -> ModuleType:
        """Its attributes are copied as they are asked for."""
        copy = ModuleType(module.__name__)
        self.namespaces[id(vars(module))] = vars(module)

        def fetch(name: str) -> object:
            return vars(copy).setdefault(name, self.copy(getattr(module, name)))

        vars(copy)["__getattr__"] = fetch
        return copy

    def _class(self, cls: type) -> type:
        made_by_type = MemberDescriptorType | GetSetDescriptorType
        members = {name: member for name, member in vars(cls).items() if not isinstance(member, made_by_type)}
        bases = self.copy(cls.__bases__)
        if id(cls) in self._copies:  # a method of a base has led here
            return self.copy(cls)
        copy = self._keep(cls, type(cls)(cls.__name__, bases, members | {"__qualname__": cls.__qualname__}))
        for name, member in members.items():
            setattr(copy, name, self.copy(member))
        return copy

    def _instance(self, instance: object) -> object:
        cls = self.copy(type(instance))
        if id(instance) in self._copies:
            return self.copy(instance)
        copy = self._keep(instance, object.__new__(cls))
        state: Any = object.__getstate__(instance)
        for attributes in state if isinstance(state, tuple) else [state]:  # those of its dict, and of its slots
            for name, value in (attributes or {}).items():
                object.__setattr__(copy, name, self.copy(value))
        return copy
