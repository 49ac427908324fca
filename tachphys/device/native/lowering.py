"""Has Taichi lower a unit to LLVM's IR, and gives that an entry of our own. It writes to the working folder."""

import re
from pathlib import Path
from typing import Any

from tachphys.device.kernels import Context, memory_of
from tachphys.device.language import UNIT_ADDRESS, Int, lower_to_files
from tachphys.device.native.units import Recipe, Unit

_GATE = 0x7AC4F15
"""Taichi writes the IR out and then optimises it, which is most of its time. Behind a gate that is shut there is
nothing left to optimise. The gate is opened in the text."""

_ARRAYS, _INTEGERS = ("%reals", "%ints"), ("%world", "%part", "%first", "%last")
_FETCH = r"  %\d+ = getelementptr %struct.RuntimeContext, .*\n.*\n.*\n.*, i32 0, i32 "
_ELEMENT = re.compile(
    _FETCH + r"([01])\n(?:.*\n){4}.* = mul i32 0, .*\n.* = add i32 %\d+, (.+)\n  (%\d+) = getelementptr (\w+), .*\n"
)
_INTEGER = re.compile(_FETCH + r"([2-5])\n  (%\d+) = load i32, .*\n")
"""At every use, Taichi fetches an argument from the kernel's context. Those lines are most of its IR."""
_ATTRIBUTES = 'nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512"'

_DRIVER = """
define internal void @call_unit(
    ptr %reals, ptr %ints, ptr %table, i32 %world, i32 %number, i32 %part, i32 %first, i32 %last
) alwaysinline {
entry:
  %unit = call ptr @find_unit(ptr %table, i32 %number)
  %lost = icmp eq ptr %unit, null
  br i1 %lost, label %skip, label %run
run:
  call void %unit(ptr %reals, ptr %ints, ptr %table, i32 %world, i32 %part, i32 %first, i32 %last)
  ret void
skip:
  ret void
}

define internal ptr @find_unit(ptr %table, i32 %number) noinline {
entry:
  %units = getelementptr ptr, ptr %table, i32 1
  %place = getelementptr ptr, ptr %units, i32 %number
  %unit = load atomic ptr, ptr %place acquire, align 8
  %missing = icmp eq ptr %unit, null
  br i1 %missing, label %ask, label %found
found:
  ret ptr %unit
ask:
  %host = load ptr, ptr %table
  call void %host(i32 %number)
  %compiled = load atomic ptr, ptr %place acquire, align 8
  ret ptr %compiled
}

define void @each_world(ptr %reals, ptr %ints, ptr %table, i32 %first, i32 %last) {
entry:
  br label %next
next:
  %world = phi i32 [%first, %entry], [%following, %next]
  call void @driver(ptr %reals, ptr %ints, ptr %table, i32 %world, i32 0, i32 0, i32 0) noinline
  %following = add i32 %world, 1
  %more = icmp slt i32 %following, %last
  br i1 %more, label %next, label %done
done:
  ret void
}
"""
"""The table starts with the host's function that compiles a unit, and then has the address of each unit, or null."""


_INTRINSICS = {
    **{f"{name}_f": name for name in ("acos", "asin", "atan2", "exp", "log", "pow", "tan", "tanh")},
    **{f"{name}_{kind}": sign + name for name in ("max", "min") for kind, sign in ("is", "uu")},
    "abs_f": "fabs",
    "abs_i": "abs",
}
"""LLVM's own forms of the few functions of Taichi's runtime that kernels call."""


def _from_runtime(declared: re.Match[str]) -> str:
    result, name, bits, arguments = declared.groups()
    if name not in _INTRINSICS:
        return declared[0]
    given = ", ".join(f"{result} %x{k}" for k in range(arguments.count(",") + 1))
    flag = ", i1 false" * (name == "abs_i")
    call = f"call {result} @llvm.{_INTRINSICS[name]}.{name[-1].replace('u', 'i')}{bits}({given}{flag})"
    return f"define internal {result} @{name}{bits}({given}) alwaysinline {{\n  %y = {call}\n  ret {result} %y\n}}"


class _NotedFeatures:
    """Features that note which of them are read."""

    def __init__(self, features: Any) -> None:
        self._features = features
        self._read: dict[str, str] = {}

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._features, name)
        if not name.startswith("_"):
            self._read[name] = repr(value)
        return value


def lower(recipe: Recipe, unit: Unit) -> tuple[str, dict[str, str]]:
    """A unit's IR, and the features that it depends on."""
    features = _NotedFeatures(recipe.features)
    context = Context(recipe.schema, features)

    def kernel(reals: Any, ints: Any, world: Int, part: Int, first: Int, last: Int):  # type: ignore[no-untyped-def]
        for _ in range(1):  # Outside a parallel loop, Taichi makes atomic operations plain ones.
            gate = 0
            gate = _GATE
            if gate == 0:
                unit.work(memory_of(context, reals, ints, world), part, first, last)

    lower_to_files(kernel)
    (file,) = Path().glob("*.ll")
    text = file.read_text()
    file.unlink()
    return _with_own_entry(text, unit.name), features._read


def _with_own_entry(module: str, name: str) -> str:
    """The body of Taichi's loop, as a function of the two arrays, the table of units and four integers."""
    start = module.index("{\n", module.index("define internal void @function_body(")) + 2
    body = module[start : module.index("\n}\n", start) + 2]
    body, gates = re.subn(f"store i32 {_GATE},", "store i32 0,", body)
    body = _ELEMENT.sub(lambda at: f"  {at[3]} = getelementptr {at[4]}, ptr {_ARRAYS[int(at[1])]}, i32 {at[2]}\n", body)
    body = _INTEGER.sub(lambda use: f"  {use[2]} = add i32 {_INTEGERS[int(use[1]) - 2]}, 0\n", body)
    body = body.replace("store i32 %2,", "store i32 0,")  # the loop's index
    if gates != 1 or "RuntimeContext" in body:
        raise NotImplementedError(f"Taichi has lowered {name} in an unknown way")
    call = f"call void inttoptr (i64 {UNIT_ADDRESS} to void (i32, i32, i32, i32)*)("
    is_driver = call in body
    body = body.replace(call, "call void @call_unit(ptr %reals, ptr %ints, ptr %table, i32 %world, ")
    # The threads of a pool meet in its driver, so there the arrays do change by other means.
    arrays = [f"ptr {'' if is_driver else 'noalias'} {array}" for array in _ARRAYS]
    arguments = ", ".join([*arrays, "ptr %table", *(f"i32 {integer}" for integer in _INTEGERS)])
    runtime = map(_from_runtime, re.finditer(r"(?m)^declare (\w+) @(\w+_[fiu])(32|64)\((.*)\)", module))
    return "\n".join([f'define void @"{name}"({arguments}) {_ATTRIBUTES} {{', body, *runtime, _DRIVER * is_driver])
