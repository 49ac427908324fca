"""The clamp as kernels call it: `clamp(DEVICE, ...)`."""

from tachphys.constraints.contact.clamp import correction
from tachphys.device.algebra import TINY, dot
from tachphys.device.language import CompileTimeObject, func, ti


class _DeviceOps(CompileTimeObject):
    dot, sqrt, max, select = (staticmethod(op) for op in (dot, ti.sqrt, ti.max, ti.select))
    tiny = TINY


DEVICE = _DeviceOps()
clamp = func(correction)
