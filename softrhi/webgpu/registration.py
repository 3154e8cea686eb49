"""Taking the place of wgpu-native.

Registering is not enough: wgpu-py lets a later import of its own back end register over ours,
without a word. So stand-ins take the names of those modules too.
"""

import sys
from types import ModuleType

import wgpu

import softrhi as rhi
from softrhi.webgpu import extras
from softrhi.webgpu.errors import WrongStateError
from softrhi.webgpu.gpu import GPU, GPUAdapter

_MODULES = ("auto", "wgpu_native")
# What `wgpu.diagnostics` reports of the native library.
_NO_LIBRARY = {"lib_path": "none: softrhi stands in", "lib_version_info": (), "__version__": ""}


def _our_class(base: type) -> type:
    subclasses: list[type] = base.__subclasses__()
    ours = {each.__name__: each for each in subclasses if each.__module__.startswith("softrhi.")}
    return ours.get(base.__name__, base)


def is_registered() -> bool:
    modules = [wgpu, *(sys.modules.get(f"wgpu.backends.{name}") for name in _MODULES)]
    return all(isinstance(getattr(module, "gpu", None), GPU) for module in modules)


def register(device: rhi.Device | None) -> None:
    default = wgpu.utils.device.helper
    chosen = getattr(default._the_device, "adapter", default._adapter_kwargs.get("adapter"))
    if chosen is not None and not (
        isinstance(chosen, GPUAdapter) and device in (None, chosen._internal)
    ):
        raise WrongStateError(
            f"install: wgpu-py's default device is already on {chosen.summary}; install earlier"
        )
    if is_registered() and device is None:
        return
    gpu = GPU(device)
    wgpu.backends._register_backend(gpu)
    classes = {name: _our_class(getattr(wgpu, name)) for name in wgpu.classes.__all__}
    for name in _MODULES:
        module = ModuleType(f"wgpu.backends.{name}", "softrhi's stand-in.")
        vars(module).update(classes | _NO_LIBRARY, gpu=gpu, extras=extras)
        sys.modules[module.__name__] = module
        setattr(wgpu.backends, name, module)
    sys.modules["wgpu.backends.wgpu_native.extras"] = extras
