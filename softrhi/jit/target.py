"""The CPU that code is generated for: the host, or what Numba's own variables name."""

import os
from dataclasses import dataclass
from functools import cache
from typing import Any

import llvmlite.binding as llvm


@dataclass(frozen=True)
class Target:
    triple: str
    cpu: str
    features: str

    @property
    def is_x86(self) -> bool:
        return self.triple.startswith("x86")


@cache
def target() -> Target:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    cpu = os.environ.get("NUMBA_CPU_NAME")
    features = os.environ.get("NUMBA_CPU_FEATURES", "" if cpu == "generic" else None)
    return Target(
        llvm.get_process_triple(),
        cpu or llvm.get_host_cpu_name(),
        llvm.get_host_cpu_features().flatten() if features is None else features,
    )


@cache
def target_machine() -> Any:
    chosen = target()
    # On Windows, "jitdefault" is what Numba uses: ELF objects with 64-bit addresses.
    reloc, model = ("pic", "small") if has_jit_link() else ("static", "jitdefault")
    return llvm.Target.from_triple(chosen.triple).create_target_machine(
        chosen.cpu, chosen.features, opt=1, reloc=reloc, codemodel=model, jit=True
    )


def has_jit_link() -> bool:
    """JITLink keeps a routine beside its constants. LLVM's older linker can put them too far apart
    for short addresses, when the process holds some gigabytes."""
    return "windows" not in target().triple
