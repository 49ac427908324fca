"""In a kernel, `a and f()`, `a or f()` and `f() if a else b` call `f` whatever `a` is.

Taichi builds a called function's statements into the kernel where it meets the call, before it builds the condition
around the result. So a function that is called there must change nothing.
"""

import ast
from pathlib import Path

import tachphys

WRITERS = ("_assign", "store", "set_slot", "put", "exchange")


def is_kernel_code(node, decorators=("func", "formula", "inline")):
    return isinstance(node, ast.FunctionDef) and any(ast.unparse(each) in decorators for each in node.decorator_list)


def called_in(node):
    return {ast.unparse(each.func).split(".")[-1] for each in ast.walk(node) if isinstance(each, ast.Call)}


def writes(function):
    """Whether it assigns to a column or to part of an argument, itself."""
    arguments = {argument.arg for argument in function.args.args}
    for node in ast.walk(function):
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            return True
        if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
            if not isinstance(node.value, ast.Name) or node.value.id in arguments:
                return True
    return any(name in WRITERS or name.startswith("atomic_") for name in called_in(function))


def guarded_calls_that_write(sources):
    trees = {name: ast.parse(text) for name, text in sources.items()}
    functions = [(name, node) for name, tree in trees.items() for node in ast.walk(tree) if is_kernel_code(node)]
    writers = {function.name for _, function in functions if writes(function)}
    while more := {function.name for _, function in functions if called_in(function) & writers} - writers:
        writers |= more
    found = []
    for name, function in functions:
        for node in ast.walk(function) if is_kernel_code(function, ["func"]) else ():
            guarded = node.values[1:] if isinstance(node, ast.BoolOp) else []
            guarded += [node.body, node.orelse] if isinstance(node, ast.IfExp) else []
            for callee in (callee for part in guarded for callee in called_in(part)):
                if callee in writers or callee.startswith("atomic_"):
                    found.append(f"{name}:{node.lineno}: {callee}")
    return found


def test_no_kernel_condition_relies_on_short_circuits():
    root = Path(tachphys.__file__).parent
    assert guarded_calls_that_write({path: path.read_text(encoding="utf-8") for path in root.rglob("*.py")}) == []


def test_a_write_behind_a_condition_is_found():
    source = """
@func
def kick(node):
    node.velocity += 1

@func
def is_struck(node):
    kick(node)
    return True

@func
def is_fast(node):
    return node.velocity > 1

@func
def step(node):
    if is_struck(node) and is_fast(node):
        pass
    if is_fast(node) and is_struck(node):
        pass
"""
    assert guarded_calls_that_write({"step.py": source}) == ["step.py:19: is_struck"]
