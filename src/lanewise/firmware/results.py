"""What a kernel returns, as parameters that it stores through."""

from __future__ import annotations

from lanewise.analysis.alias import underlying_objects
from lanewise.backends.c.expressions import CType
from lanewise.backends.c.memory import divided, element_offset, is_product
from lanewise.backends.refusal import unsupported
from lanewise.firmware.buffers import replace_allocations
from lanewise.firmware.copies import return_a_copy
from lanewise.firmware.data import Datum, Number, number_for
from lanewise.firmware.interface import Interface, item_names, scatter
from lanewise.firmware.length_checks import merge_length_checks
from lanewise.frontend.paths import Path
from lanewise.ir import ops
from lanewise.ir.builder import i64
from lanewise.ir.instructions import Instr
from lanewise.ir.types import PTR
from lanewise.ir.values import Argument, GlobalVariable, Null, Poison, Value
from lanewise.numeric.kinds import BOOL, ArrayKind, FixedKind, Kind, OptionalKind, ScalarKind, TupleKind
from lanewise.optimizer import tidy
from lanewise.transforms.legalize.terms import Terms
from lanewise.transforms.prove import prove


class ReturnedArray:
    """It lies in `home`. What the header can't say of it ahead of time is an output."""

    home: Datum

    def __init__(self, name: str, kind: ArrayKind, path: Path) -> None:
        self.name = name
        self.number = number_for(kind.element)
        self.ndim = kind.ndim
        self.path = path
        self.slots = [Argument(PTR, noalias=True) for _ in range(1 + 2 * kind.ndim)]
        self.shape: Datum | None = None
        self.start: Datum | None = None
        self.strides: Datum | None = None

    @property
    def stores(self) -> list[Instr]:
        """Of its address, extents and strides. There are none if the kernel turns out never to return."""
        return [store for slot in self.slots for store in slot.users]


class Results:
    def __init__(self, interface: Interface) -> None:
        self.interface = interface
        self.scalars: list[Datum] = []
        self.flags: list[Datum] = []  # each says whether the value at its path is other than None
        self._slots: list[tuple[int, Value]] = []
        self._arrays: list[ReturnedArray] = []
        self._collect("result", interface.example.translation.result, ())
        scatter(interface.result, self._slots)
        interface.function.arguments += [address for _, address in self._slots if isinstance(address, Argument)]
        tidy(interface.function)
        prove(interface.function)
        tidy(interface.function)
        merge_length_checks(interface.function)

        self.arrays = [array for array in self._arrays if array.stores]
        roots = [self._root(array) for array in self.arrays]
        homes = replace_allocations(
            interface, {root: each.number for root, each in zip(roots, self.arrays, strict=True)}
        )
        homes |= {datum.root: datum for datum in interface.data}
        for datum in (*self.flags, *self.scalars):
            note = "set to 0 for None, and else to 1" if datum in self.flags else datum.number.note
            datum.name = interface.names.claim(datum.name)
            interface.add_pointer("output", datum, note)
        for root, array in zip(roots, self.arrays, strict=True):
            array.home = homes[root]
            self._describe(array)
        interface.list_arguments()

    def _root(self, array: ReturnedArray) -> Value:
        """The argument or the allocation that it lies in."""
        base = address = array.stores[0].operands[0]
        while isinstance(base, Instr) and base.op is ops.ELEMENT:
            base = base.operands[0]
        sources = underlying_objects(address)
        roots = [root for root in sources if not isinstance(root, Null | Poison)]
        is_direct = base in sources or (
            isinstance(base, Instr)
            and base.op is not ops.GEP
            and all(each in sources for each in base.operands if each.type is PTR)
        )
        is_table = any(table.root in roots for table, _ in self.interface.tables)
        if len(roots) == 1 and is_direct and not is_table and not isinstance(roots[0], GlobalVariable):
            return roots[0]
        if any(flag.path == array.path[: len(flag.path)] for flag in self.flags):
            cause = "an export can't return either None or an array whose place in memory depends on the path taken"
            raise unsupported(array.stores[0], cause, "return an empty array in place of None")
        return return_a_copy(array.stores, array.number)

    def _collect(self, name: str, kind: Kind, path: Path) -> None:
        if isinstance(kind, TupleKind):
            for index, label in enumerate(item_names(name, kind)):
                self._collect(label, kind.items[index], (*path, ("item", index)))
        elif isinstance(kind, OptionalKind):
            self.flags.append(self._scalar(f"has_{name}", BOOL, path))
            self._collect(name, kind.present, path)
        elif isinstance(kind, ArrayKind):
            self._arrays.append(ReturnedArray(name, kind, path))
            self._slots += [(64, slot) for slot in self._arrays[-1].slots]
        elif isinstance(kind, ScalarKind | FixedKind):
            self.scalars.append(self._scalar(name, kind, path))

    def _scalar(self, name: str, kind: ScalarKind | FixedKind, path: Path) -> Datum:
        datum = Datum(name, number_for(kind), None, Argument(PTR, name, noalias=True), path)
        datum.is_written = True
        self._slots.append((kind.bits, datum.root))
        return datum

    def _describe(self, array: ReturnedArray) -> None:
        stores, home, size = array.stores, array.home, array.number.size
        address, *others = (store.operands[0] for store in stores)
        extents, strides = others[: array.ndim], others[array.ndim :]
        code = Terms.ahead_of(stores[0].block.terminator)
        if home.number.ctype.type is not array.number.ctype.type or size % home.number.size:
            raise unsupported(stores[0], "an export can't return an array as one of another type", "return a copy")
        start = _offset(code, address, size)
        is_dense = all(is_product(strides[axis], size, extents[axis + 1 :]) for axis in range(array.ndim))
        unsigned = self.interface.size_type
        if array.ndim and (extents != home.extents or not is_dense or start is not i64(0)):
            label = "length" if array.ndim == 1 else "shape"
            array.shape = self._output(
                code,
                f"{array.name}_{label}",
                unsigned,
                extents,
                f"set to the {label} of what is returned in {home.text}",
            )
        if start is not i64(0):
            array.start = self._output(code, f"{array.name}_start", unsigned, [start], "set to its first item's index")
        if not is_dense:
            steps, signed = [divided(code, stride, size) for stride in strides], CType("ptrdiff_t", unsigned.type, True)
            array.strides = self._output(code, f"{array.name}_strides", signed, steps, "set to its steps, in items")
        for store in stores:
            store.erase()

    def _output(self, code: Terms, name: str, ctype: CType, values: list[Value], note: str) -> Datum:
        name = self.interface.names.claim(name)
        datum = Datum(name, Number(ctype), (len(values),) if values[1:] else None, Argument(PTR, name, noalias=True))
        datum.is_written = True
        self.interface.add_pointer("output", datum, note + (f" ({len(values)} numbers)" if values[1:] else ""))
        for index, value in enumerate(values):
            code.store(code.resize(value, ctype.type, signed=True), code.gep(ctype.type, datum.root, i64(index)), 1)
        return datum


def _offset(code: Terms, address: Value, size: int) -> Value:
    if isinstance(address, Instr) and address.op is ops.ELEMENT:
        return element_offset(code, address, _offset(code, address.operands[0], size), size)
    return i64(0)
