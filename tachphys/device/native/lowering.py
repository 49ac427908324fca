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

_ENTRY = """
%Arguments = type { { { i32 }, ptr }, { { i32 }, ptr }, i32, i32, i32, i32 }

define void @"NAME"(ptr ALIAS %reals, ptr ALIAS %ints, ptr %table, i32 %world, i32 %part, i32 %first, i32 %last) #999 {
  %a = insertvalue %Arguments zeroinitializer, ptr %reals, 0, 1
  %b = insertvalue %Arguments %a, ptr %ints, 1, 1
  %c = insertvalue %Arguments %b, i32 %world, 2
  %d = insertvalue %Arguments %c, i32 %part, 3
  %e = insertvalue %Arguments %d, i32 %first, 4
  %f = insertvalue %Arguments %e, i32 %last, 5
  %arguments = alloca %Arguments
  store %Arguments %f, ptr %arguments
  %g = insertvalue { ptr, ptr } zeroinitializer, ptr %arguments, 0
  %h = insertvalue { ptr, ptr } %g, ptr %table, 1
  %context = alloca { ptr, ptr }
  store { ptr, ptr } %h, ptr %context
  call void @function_body(ptr %context, ptr null, i32 0)
  ret void
}
attributes #999 = { nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" }
"""
"""Taichi's function finds its arguments through a context, which LLVM takes apart once the function is inlined."""

_DRIVER = """
define internal void @call_unit(ptr %context, i32 %number, i32 %part, i32 %first, i32 %last) alwaysinline {
entry:
  %both = load { ptr, ptr }, ptr %context
  %arguments = extractvalue { ptr, ptr } %both, 0
  %table = extractvalue { ptr, ptr } %both, 1
  %given = load %Arguments, ptr %arguments
  %reals = extractvalue %Arguments %given, 0, 1
  %ints = extractvalue %Arguments %given, 1, 1
  %world = extractvalue %Arguments %given, 2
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
    text, gates = re.subn(f"store i32 {_GATE},", "store i32 0,", text)
    assert gates == 1
    text = re.sub(r"(?m)^define (?:internal )?(void @[^{]*)\{", r"define internal \1alwaysinline {", text)
    text = re.sub(r"(?m)^declare (\w+) @(\w+_[fiu])(32|64)\((.*)\).*$", _from_runtime, text)
    call = f"call void inttoptr (i64 {UNIT_ADDRESS} to void (i32, i32, i32, i32)*)("
    is_driver, text = call in text, text.replace(call, "call void @call_unit(ptr %0, ")
    # The threads of a pool meet in its driver, so there the arrays do change by other means.
    entry = _ENTRY.replace("NAME", unit.name).replace("ALIAS", "" if is_driver else "noalias")
    return text + entry + _DRIVER * is_driver, features._read
