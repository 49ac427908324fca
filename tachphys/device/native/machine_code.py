"""From LLVM's IR to an object file for this machine, and from object files to addresses."""

import functools

import llvmlite.binding as llvm


@functools.cache
def processor() -> tuple[str, str]:
    """Its name and its instruction sets."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def _machine() -> llvm.TargetMachine:
    name, features = processor()
    return llvm.Target.from_default_triple().create_target_machine(name, features, opt=2, jit=True)


def object_file(text: str, atomic: bool) -> bytes:
    """Unless the code must be `atomic`, such operations are made plain ones."""
    machine, context = _machine(), llvm.create_context()
    module = llvm.parse_assembly(text, context)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    options = llvm.create_pipeline_tuning_options(speed_level=2)
    options.loop_vectorization = options.slp_vectorization = True
    options.loop_interleaving = False
    builder = llvm.create_pass_builder(machine, options)
    if not atomic:
        plain = llvm.create_new_module_pass_manager()
        plain.add_lower_atomic_pass()
        plain.run(module, builder)
    builder.getModulePassManager().run(module, builder)
    for function in module.functions:
        if function.is_declaration and not function.name.startswith("llvm."):
            raise NotImplementedError(f"a kernel calls {function.name} of Taichi's runtime, which `lowering` lacks")
    return bytes(machine.emit_object(module))


class Loaded:
    """The code of an object file, which lasts as long as this does."""

    def __init__(self, code: bytes) -> None:
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()

    def address(self, name: str) -> int:
        if not (address := int(self._engine.get_function_address(name))):
            raise LookupError(name)
        return address


@functools.cache
def loaded(code: bytes) -> Loaded:
    """Programs share it, so that a process holds each unit once."""
    return Loaded(code)
