"""From IR to machine code in this process, by way of a cache on disk.

The cache's key is a hash of the IR itself, with the processor and LLVM's version. Whatever a rule
was made from is in that text, so no edit can meet stale code.
"""

import functools
import hashlib
from collections.abc import Iterable
from contextlib import suppress

import llvmlite.binding as llvm
from numba.core import config
from numba.core.registry import cpu_target

from mesa_rc.atomic import write_atomically
from mesa_rc.compiled import announce_compiling, cache_folder

_engines: dict[str, llvm.ExecutionEngine] = {}  # by key; they own the machine code


@functools.cache
def _processor() -> tuple[str, str, str]:
    """The triple, name and features that Numba compiles for. Asking it also sets LLVM up."""
    cpu_target.target_context.refresh()
    return tuple(cpu_target.target_context.codegen().magic_tuple())


def vector_width() -> int:
    """The number of doubles in the processor's widest register."""
    return 8 if "+avx512f" in _processor()[2] else 4


def _target_machine() -> llvm.TargetMachine:
    triple, name, features = _processor()
    target = llvm.Target.from_triple(triple)
    model = "static" if target.name.startswith("x86") else "default"
    return target.create_target_machine(name, features, 2, model, "jitdefault", jit=True)


def _compile(text: str) -> bytes:
    machine, module = _target_machine(), llvm.parse_assembly(text)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    options = llvm.create_pipeline_tuning_options(speed_level=3)
    options.loop_vectorization = options.slp_vectorization = options.loop_unrolling = False
    passes = llvm.create_pass_builder(machine, options)
    passes.getModulePassManager().run(module, passes)
    if config.DUMP_OPTIMIZED:  # type: ignore[attr-defined]
        print(module, machine.emit_assembly(module))
    return bytes(machine.emit_object(module))


def _machine_code(text: str, key: str) -> bytes:
    """A file starts with the checksum of its code, so that damage costs only a compilation."""
    path = (folder := cache_folder()) and folder / f"rule-{key}.bin"
    with suppress(OSError):
        stored = path.read_bytes() if path else b""
        if stored[:32] == hashlib.sha256(stored[32:]).digest():
            return stored[32:]
    announce_compiling()
    code = _compile(text)
    if path:
        with suppress(OSError, ValueError), write_atomically(path) as file:
            file.write(hashlib.sha256(code).digest() + code)
    return code


def link(functions: dict[str, str], declarations: Iterable[str], lanes: int) -> dict[str, int]:
    """Compile the texts of some functions, and give their addresses by name."""
    attributes = f'attributes #0 = {{ nounwind "min-legal-vector-width"="{64 * lanes}" }}'
    text = "\n".join([*sorted(set(declarations)), *functions.values(), attributes])
    key = hashlib.sha256(repr((text, _processor(), llvm.llvm_version_info)).encode()).hexdigest()[
        :32
    ]
    if key not in _engines:
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target_machine())
        engine.add_object_file(llvm.ObjectFileRef.from_data(_machine_code(text, key)))
        engine.finalize_object()
        _engines[key] = engine
    return {name: _engines[key].get_function_address(name) for name in functions}
