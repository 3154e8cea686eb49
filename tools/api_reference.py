"""docs/api.md, from the signatures and docstrings of the public names. `update_docs` writes it."""

import dataclasses
import inspect
import re
from collections.abc import Iterator
from enum import Enum
from importlib import import_module
from types import ModuleType
from typing import Any

MODULES = ("", ".shader", ".scene", ".testing", ".webgpu", ".shaderlab", ".unreal")
# The rest of these two modules is a vocabulary, with a page of its own.
ONLY = {
    "softrhi.shader": (("Shader", "fragment", "vertex"), "shaders.md"),
    "softrhi.unreal": (("to_text",), "unreal.md"),
}
INTRODUCTION = """\
# API reference

`python tools/update_docs.py` writes this page from the source. The package is typed, so an editor
shows each parameter's type. A class that is listed without parameters comes from a call, such as
`Device.create_texture`.
"""


class Spelled(str):
    """A default value as source code has it."""

    __repr__ = str.__str__


def page() -> str:
    modules = [import_module(f"softrhi{name}") for name in MODULES]
    return "\n".join([INTRODUCTION, *(f"{block}\n" for m in modules for block in blocks(m))])


def blocks(module: ModuleType) -> Iterator[str]:
    names, rest = ONLY.get(module.__name__, (sorted(module.__all__), None))
    things = {name: getattr(module, name) for name in names}
    classes = {name: thing for name, thing in things.items() if inspect.isclass(thing)}
    members = {name: list(members_of(kind)) for name, kind in classes.items()}

    yield f"## `{module.__name__}`"
    if rest:
        yield f"Its other names are in [{rest}]({rest})."
    brief = {n: t for n, t in things.items() if not (members.get(n) or inspect.ismodule(t))}
    yield "\n".join(item(name, thing) for name, thing in brief.items())
    for name in filter(members.get, classes):
        yield f"### `{module.__name__}.{name}`"
        yield describe(name, classes[name])
        yield "\n".join(members[name])


def item(name: str, thing: Any) -> str:
    return f"- {describe(name, thing)}"


def describe(name: str, thing: Any) -> str:
    return ": ".join(filter(None, [f"`{name}{parameters(thing)}`", summary(thing)]))


def members_of(kind: type) -> Iterator[str]:
    if issubclass(kind, Enum):
        yield "- Members: " + ", ".join(f"`{member.name}`" for member in kind)
        return
    ours = [base for base in reversed(kind.__mro__) if base.__module__.startswith("softrhi")]
    members = {name: member for base in ours for name, member in vars(base).items()}
    fields = [] if parameters(kind) else [n for b in ours for n in inspect.get_annotations(b)]
    bare = [name for name in fields if not name.startswith("_")]
    for name, member in members.items():
        if name.startswith("_") and name != "__call__":
            continue
        if inspect.isfunction(member) or isinstance(member, classmethod | staticmethod):
            yield item(name, getattr(kind, name))
        elif type(member).__name__.endswith("property"):
            if summary(member):
                yield item(name, member)
            else:
                bare.append(name)
    if bare:
        yield "- Attributes: " + ", ".join(f"`{name}`" for name in dict.fromkeys(bare))


def parameters(thing: Any) -> str:
    """Without annotations, which are long, and which each version of Python prints its own way."""
    if not callable(thing) or (inspect.isclass(thing) and not is_made_by_users(thing)):
        return ""
    factories = {}
    if dataclasses.is_dataclass(thing):
        factories = {field.name: field.default_factory for field in dataclasses.fields(thing)}
    listed = []
    for name, parameter in inspect.signature(thing).parameters.items():
        default = parameter.default
        if callable(factories.get(name)):
            default = factories[name]()
        if name != "self" and not name.startswith("_"):
            listed.append(parameter.replace(annotation=parameter.empty, default=spell(default)))
    return str(inspect.Signature(listed))


def is_made_by_users(kind: type) -> bool:
    if kind.__module__.startswith(("softrhi.device", "softrhi.shader", "softrhi.testing")):
        return kind.__name__ == "Device"
    return not issubclass(kind, Enum | Exception)


def spell(default: Any) -> Any:
    if isinstance(default, Enum):
        return default.value
    if inspect.isfunction(default):
        return Spelled(default.__name__)
    if default is inspect.Parameter.empty or re.fullmatch(r"(?!.*<\w+[ .]).{1,32}", repr(default)):
        return default
    return Spelled("...")


def summary(thing: Any) -> str:
    if not (callable(thing) or hasattr(thing, "__get__")):
        return ""  # A value has only the docstring of its type.
    text = thing.__doc__ or ""
    if inspect.isclass(thing) and text.startswith(f"{thing.__name__}("):
        return ""  # as dataclasses and named tuples make up
    return " ".join(text.split())
