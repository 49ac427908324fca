"""Counts what a kernel does, by building it again with a tally beside each operation and each use of a table.

An operation is one on real numbers, comparisons included, as the source has it: the compiler may later drop a few.
Memory is counted in lines of the cache, each once however often it is used. That is the least that must be fetched.
"""

import contextlib
import math
from unittest import mock

from tachphys.device import memory
from tachphys.device.language import Expr, impl, ti

ops, AnyArray = ti.lang.ops, ti.lang.any_array.AnyArray

LINE = 64
_SLOTS_IN_A_LINE = LINE // 4


def _entry(field, *indices):
    return impl.subscript(None, field, *indices)


def _reals_in(*operands):
    """How many real numbers an operation on these works on."""
    expressions = [each for each in operands if isinstance(each, Expr)]
    if not any(each.element_type() == ti.f32 for each in expressions):
        return 0
    return max(math.prod(each.get_shape()) if each.is_tensor() else 1 for each in expressions)


class Meter:
    def __init__(self, arena):
        self._lines = max(array.shape[0] for array in arena.hand_over()) // _SLOTS_IN_A_LINE + 1
        self._operations, self._used = ti.field(ti.i64, 1), ti.field(ti.i8, (2, self._lines))
        self.reset()

    def reset(self):
        self._operations.fill(0)
        self._used.fill(0)

    @property
    def operations(self):
        return int(self._operations[0])

    @property
    def bytes(self):
        return LINE * int(self._used.to_numpy().sum())

    @contextlib.contextmanager
    def attached(self):
        """Kernels that are built meanwhile report to this meter. They must run on one thread, in single precision."""

        def tallied(build, operands):
            def replacement(*arguments):
                if count := _reals_in(*arguments[operands]):
                    total = _entry(self._operations, 0)
                    total._assign(total + count)
                return build(*arguments)

            return replacement

        def at(container, index, plain=memory.at):
            place = plain(container, index)
            if isinstance(container, AnyArray):
                line = ti.min(ti.max(Expr(index) // _SLOTS_IN_A_LINE, 0), self._lines - 1)
                _entry(self._used, int(place.element_type() == ti.i32), line)._assign(ti.cast(1, ti.i8))
            return place

        with (
            mock.patch.object(ops, "_unary_operation", tallied(ops._unary_operation, slice(2, 3))),
            mock.patch.object(ops, "_binary_operation", tallied(ops._binary_operation, slice(2, 4))),
            mock.patch.object(Expr, "_augassign", tallied(Expr._augassign, slice(2))),
            mock.patch.object(memory, "at", at),
        ):
            yield
