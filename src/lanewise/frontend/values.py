"""What an expression gives while we translate it: IR values, and all that is known of them at compile time.

`Value` has a hook for each of Python's protocols, so a new kind of value is a subclass and needs no change elsewhere.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from lanewise.frontend.emitter import Emitter, truth_constant
from lanewise.frontend.paths import Path
from lanewise.ir import values as ir
from lanewise.ir.types import Type
from lanewise.numeric.kinds import ConstantKind, Kind

if TYPE_CHECKING:
    from lanewise.frontend.arrays import Element
    from lanewise.frontend.scalars import Scalar


class Value:
    """Values never change, so one can be shared by variables and by paths."""

    __slots__ = ()

    def describe(self) -> str:
        """Its type, in the user's words."""
        raise NotImplementedError

    def form(self, e: Emitter) -> Form:
        """How to hold it where paths meet."""
        raise e.error(f"{self.describe()} can't depend on the path taken, or be returned")

    def kept(self, e: Emitter) -> Value:
        """What a variable holds when this value is assigned to it."""
        return self

    def binary(self, e: Emitter, operator: str, other: Value, reflected: bool) -> Value | None:
        """`self + other` for the operator "+", or `other + self` if reflected; "<" and the like too.

        None leaves it to the other operand.
        """
        return None

    def augmented(self, e: Emitter, operator: str, other: Value) -> Value | None:
        """`self += other` for the operator "+". None means that it is `self + other`."""
        return None

    def unary(self, e: Emitter, operator: str) -> Value | None:
        """One of "-", "+", "~", "abs", "int", "float", "round", "floor" and "ceil". None if it isn't supported."""
        return None

    def truth(self, e: Emitter) -> ir.Value:
        raise e.error(f"{self.describe()} can't be used as a condition")

    def attribute(self, e: Emitter, name: str) -> Value | None:
        """None if there is no such attribute. For a method, give a `Method`."""
        return None

    def set_attribute(self, e: Emitter, name: str, value: Value) -> None:
        fix = "keep state in a dataclass instance, and pass that to the kernel"
        raise e.error(f"a kernel can't assign to an attribute of {self.describe()}", fix)

    def call(self, e: Emitter, arguments: list[Value], keywords: dict[str, Value]) -> Value:
        raise e.error(f"{self.describe()} can't be called in a kernel")

    def item(self, e: Emitter, index: Value) -> Value:
        raise e.error(f"{self.describe()} can't be indexed")

    def set_item(self, e: Emitter, index: Value, value: Value) -> None:
        raise e.error(f"{self.describe()} doesn't support item assignment")

    def contains(self, e: Emitter, item: Value) -> ir.Value:
        raise e.error(f"`in` isn't supported for {self.describe()}", fix="write the search as a loop")

    def as_array(self, e: Emitter, element: Element | None = None) -> Value:
        """What NumPy takes it as: an array for a list in memory, and otherwise the value itself."""
        return self

    def sequence(self, e: Emitter) -> Sequence:
        """What `len`, `for` and unpacking see."""
        raise e.error(f"{self.describe()} has no length and can't be iterated over")


class Form:
    """How values are held where paths meet: as IR values of fixed types, which phis and selects can carry.

    Two forms are equal if they hold the same values in the same way.
    """

    __slots__ = ()

    def __eq__(self, other: object) -> bool:
        raise NotImplementedError

    def kind(self, e: Emitter) -> Kind:
        """The kind of a result of this form."""
        raise NotImplementedError

    def as_result(self) -> Form:
        """The form whose parts are those of a result of its kind."""
        return self

    def types(self) -> list[Type]:
        raise NotImplementedError

    def meet(self, e: Emitter, other: Form) -> Form | None:
        """The form that holds the values of both. None leaves it to `other`."""
        return self if self == other else None

    def widen(self, e: Emitter, other: Form) -> Form | None:
        """`meet`, at the head of a loop. It may guess, since the loop is translated again until nothing changes."""
        return self.meet(e, other) or other.meet(e, self)

    def unsettled(self, e: Emitter, name: str) -> Exception:
        """The error for a variable whose form changes on every trip of a loop."""
        return e.error(f"the type of `{name}` changes on every trip of this loop")

    def may_refuse(self, value: Value) -> bool:
        """Whether `pack` can raise at run time."""
        return False

    def pack(self, e: Emitter, value: Value) -> list[ir.Value]:
        """Convert a value whose form has met this one, and give its parts."""
        raise NotImplementedError

    def unpack(self, e: Emitter, parts: Iterator[ir.Value]) -> Value:
        """The value that the next parts hold."""
        raise NotImplementedError


class Sequence:
    """A length, and a way to get the item at a position that is in range."""

    __slots__ = ("has_item", "item", "length", "present_length")

    def __init__(
        self, length: Scalar, item: Callable[[Scalar], Value], present_length: Callable[[], Scalar] | None = None
    ) -> None:
        self.present_length = present_length  # for a list, which a loop over it may change
        self.has_item: Callable[[Scalar], ir.Value] | None = None  # for a reversed list, which may end early
        self.length = length
        self.item = item


class Known(Value):
    """A Python object that exists only at compile time: None, a string, a module, a function, a dtype."""

    __slots__ = ("path", "value")

    def __init__(self, value: object, path: Path | None = None) -> None:
        self.value = value
        self.path = path  # where it was captured, if its attributes can be rebound

    def describe(self) -> str:
        if self.value is None:
            return "None"
        if type(self.value) is str:
            return f"the string {self.value!r}"
        name = getattr(self.value, "__name__", None)
        return f"`{name}`" if isinstance(name, str) else type(self.value).__name__

    def form(self, e: Emitter) -> Form:
        return KnownForm(self)

    def binary(self, e: Emitter, operator: str, other: Value, reflected: bool) -> Value | None:
        if (
            operator == "+"
            and isinstance(self.value, str)
            and isinstance(other, Known)
            and isinstance(other.value, str)
        ):
            return Known(self.value + other.value)
        if operator == "%" and isinstance(self.value, str) and not reflected:
            return e.invoke(e.attribute(self, "__mod__"), [other], {})
        return None

    def item(self, e: Emitter, index: Value) -> Value:
        if isinstance(self.value, dict):
            raise e.error("a kernel can't read a dict", "keep the values in a dataclass or a named tuple")
        if not isinstance(self.value, str):
            return super().item(e, index)
        return e.invoke(e.attribute(self, "__getitem__"), [index], {})

    def sequence(self, e: Emitter) -> Sequence:
        if isinstance(self.value, str):
            raise e.error("a kernel can't loop over a string", "pass np.frombuffer(text.encode(), np.uint8)")
        return super().sequence(e)

    def truth(self, e: Emitter) -> ir.Value:
        if isinstance(self.value, list | dict | set):
            return super().truth(e)  # they may change, and no guard would see it
        return truth_constant(bool(self.value))


class KnownForm(Form):
    __slots__ = ("known",)

    def __init__(self, known: Known) -> None:
        self.known = known

    def __eq__(self, other: object) -> bool:
        return isinstance(other, KnownForm) and ConstantKind(self.known.value) == ConstantKind(other.known.value)

    def kind(self, e: Emitter) -> Kind:
        if not isinstance(self.known.value, str | None):
            raise e.error(f"a kernel can't return {self.known.describe()}")
        return ConstantKind(self.known.value)

    def types(self) -> list[Type]:
        return []

    def pack(self, e: Emitter, value: Value) -> list[ir.Value]:
        return []

    def unpack(self, e: Emitter, parts: Iterator[ir.Value]) -> Value:
        return self.known


NONE = Known(None)

# Takes the emitter and then a call's arguments as values, under the names that Python gives them.
Handler = Callable[..., Value]


class WrongArguments(Exception):
    """What a handler that binds arguments on behalf of another raises in place of a TypeError."""


class Method(Value):
    """A function that the front end implements, with its first arguments if they are bound."""

    __slots__ = ("bound", "handler", "name")

    def __init__(self, name: str, handler: Handler, *bound: object) -> None:
        self.name = name
        self.handler = handler
        self.bound = bound

    def describe(self) -> str:
        return f"`{self.name}`"

    def call(self, e: Emitter, arguments: list[Value], keywords: dict[str, Value]) -> Value:
        try:
            return self.handler(e, *self.bound, *arguments, **keywords)
        except WrongArguments:
            pass
        except TypeError as error:
            if error.__traceback__ is not None and error.__traceback__.tb_next is not None:
                raise  # it came from inside the handler, not from binding its parameters
        given = ", ".join([*(each.describe() for each in arguments), *(f"{name}=..." for name in keywords)])
        raise e.error(f"{self.name}({given}) isn't supported: a kernel can't call it with these arguments")
