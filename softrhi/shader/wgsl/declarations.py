"""Checking a module's declarations. They come in any order, so each is checked when first named."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, NamedTuple

from softrhi.shader.control import Exit
from softrhi.shader.diagnostics import Mistake, suggestion
from softrhi.shader.types import Numeric, SamplerType, TextureType
from softrhi.shader.wgsl.constructors import NO_F16, check_value_type
from softrhi.shader.wgsl.known import known_integer
from softrhi.shader.wgsl.nodes import Expression, Phase, Variable
from softrhi.shader.wgsl.predeclared import NO_COMPUTE, PREDECLARED, check_size, lacking, pointer
from softrhi.shader.wgsl.scope import STAGES, Function, Scope
from softrhi.shader.wgsl.statements import Statements
from softrhi.shader.wgsl.syntax import Fault, Node, Source, Unsupported, at, first_token, parse
from softrhi.shader.wgsl.types import Attributes, Type, is_data, layout, record, spell

_IO = ("location", "builtin", "interpolate", "invariant", "blend_src")
_NUMBERED = ("location", "blend_src", "group", "binding", "id", "align", "size")
_WORDED = {"builtin": (1,), "interpolate": (1, 2)}
_EXTENSIONS = {
    "enable": ("dual_source_blending", "primitive_index", "clip_distances", "subgroups"),
    "requires": (
        "immediate_address_space",
        "packed_4x8_integer_dot_product",
        "pointer_composite_access",
        "readonly_and_readwrite_storage_textures",
        "texture_and_sampler_let",
        "uniform_buffer_standard_layout",
        "unrestricted_pointer_parameters",
    ),
}
_NAME_POSITIONS = {"var": 2, "override": 1, "function": 1, "const": 0, "alias": 0, "struct": 0}


class Global(NamedTuple):
    """What a module's `var` or `override` was declared with."""

    name: Node
    attributes: Attributes
    value: Expression | None


class Declarations:
    """A checked module. What softrhi lacks is a fault only for whatever names it."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.globals: dict[Variable, Global] = {}  # each after those that its value uses
        self.stages: dict[str, str] = {}  # of the entry points
        self._nodes: dict[str, Node] = {}
        self._meanings: dict[str, Any] = {}
        nodes = parse(source.text).children
        for node in nodes:
            self._enter(node)
        for node in nodes:
            try:
                self._check(node)
            except Fault as fault:
                if not fault.is_unsupported:
                    raise

    def _enter(self, node: Node) -> None:
        for word in node.children if node.data in _EXTENSIONS else ():
            if word not in _EXTENSIONS[node.data]:
                raise Fault(
                    word, NO_F16 if word == "f16" else f"softrhi lacks the extension {word}"
                )
        if node.data in _NAME_POSITIONS:
            name = node.children[_NAME_POSITIONS[node.data]]
            if self._nodes.setdefault(str(name), node) is not node:
                raise Fault(name, f"`{name}` is declared twice")
        for attribute in node.children[0].children if node.data == "function" else ():
            if attribute.children[0] in STAGES:
                self.stages[str(name)] = str(attribute.children[0])

    def _check(self, node: Node) -> None:
        if node.data == "const_assert":
            Statements(Scope(self.find)).statement(node)
        elif node.data in _NAME_POSITIONS:
            self.find(node.children[_NAME_POSITIONS[node.data]])

    def find(self, name: Node) -> Any:
        if name not in self._nodes:
            if name in PREDECLARED:
                return PREDECLARED[name]
            if reason := lacking(name):
                raise reason
            advice = suggestion(name[:60], [*self._nodes, *PREDECLARED])
            raise Mistake(f"`{name:.60}` is not defined{advice}")
        if name not in self._meanings:
            node, self._meanings[name] = self._nodes[name], None
            try:
                with at(node.children[_NAME_POSITIONS[node.data]]):
                    check = getattr(_Declaration(self), f"_declare_{node.data}")
                    self._meanings[name] = check(*node.children)
            except Fault as fault:
                self._meanings[name] = fault
        if isinstance(found := self._meanings[name], Fault):
            raise found.with_traceback(None)
        if found is None:
            raise Mistake(f"`{name}` depends on itself, and WGSL has no recursion")
        return found


class _Declaration(Statements):
    def __init__(self, module: Declarations) -> None:
        super().__init__(Scope(module.find))
        self._module = module

    def _attributes(self, node: Node, allowed: Collection[str]) -> Attributes:
        found: dict[str, tuple[Any, ...]] = {}
        for name, *given in (each.children for each in node.children if each.data == "attribute"):
            if name in found or name not in allowed:
                raise Fault(name, f"@{name} {'is repeated' if name in found else 'cannot go here'}")
            counts = (1,) if name in _NUMBERED else _WORDED.get(name, (0,))
            if len(given) not in counts and name != "workgroup_size":
                raise Fault(name, f"@{name} takes {' or '.join(map(str, counts))} argument(s)")
            with at(name):
                if name in _NUMBERED:
                    found[str(name)] = (known_integer(self.value(given[0]), f"@{name}"),)
                else:
                    found[str(name)] = tuple(str(first_token(each)) for each in given)
        return found

    def _declare_const(self, _: Node, annotation: Node, node: Node) -> Expression:
        return self.constant(annotation, node)

    def _declare_alias(self, _: Node, node: Node) -> Type:
        return self.type(node)

    def _declare_struct(self, name: Node, *nodes: Node) -> Type:
        members: dict[str, tuple[Type, Attributes]] = {}
        for attributes, member, annotation in (node.children for node in nodes):
            of, given = self.type(annotation), self._attributes(attributes, (*_IO, "align", "size"))
            if member in members:
                raise Fault(member, f"`{member}` is declared twice")
            if not is_data(of) or not (layout(of).is_sized or len(members) == len(nodes) - 1):
                raise Fault(annotation, f"{spell(of)} cannot be this member of a struct")
            if "align" in given and given["align"][0].bit_count() != 1:
                raise Fault(member, "@align must be a power of two")
            if "size" in given and given["size"][0] < 4 * layout(of).size:
                raise Fault(member, f"@size must be at least {4 * layout(of).size}")
            members[str(member)] = of, given
        return check_size(record(str(name), members))

    def _global(
        self, name: Node, of: Type, space: str, attributes: Attributes, value: Expression | None
    ) -> Variable:
        if value and value.phase == Phase.RUN:
            raise Mistake(f"the value of `{name}` may use only constants and overrides")
        variable = Variable(str(name), str(name), of, space, needs=tuple(self.usage.variables))
        self._module.globals[variable] = Global(name, attributes, value)
        return variable

    def _declare_override(self, attributes: Node, name: Node, *typed: Node) -> Variable:
        of, value = self.initializer(*typed)
        if not isinstance(of, Numeric) or of.shape:
            raise Mistake(f"an override must be a scalar, not {spell(of)}")
        given = self._attributes(attributes, ["id"])
        if given and any(each.attributes == given for each in self._module.globals.values()):
            raise Mistake(f"two overrides have @id({given['id'][0]})")
        return self._global(name, of, "override", given, value)

    def _declare_var(self, attributes: Node, template: Node, name: Node, *typed: Node) -> Variable:
        of, value = self.initializer(*typed)
        if isinstance(of, TextureType | SamplerType) == bool(template):
            raise Mistake("a module's `var` has an address space, unless a texture or sampler")
        kind = template and pointer(list(map(self.meaning, template.children)), of)
        space = kind.space if kind else "handle"
        if space == "workgroup":
            raise Unsupported(f"`{name}` belongs to a workgroup, and {NO_COMPUTE}")
        if space not in ("handle", "storage"):
            check_value_type(of)
        is_shared = space not in ("handle", "private")
        if space == "function" or (is_shared and (not is_data(of) or layout(of).has_bools)):
            raise Mistake(f"a module cannot have {spell(of)} in the `{space}` address space")
        if value and space != "private":
            raise Mistake(f"`{name}` comes from the draw, so it cannot have a value")
        needed = () if space in ("private", "immediate") else ("group", "binding")
        if len(given := self._attributes(attributes, needed)) < len(needed):
            raise Mistake(f"`{name}` needs @group and @binding")
        variable = self._global(name, of, space, given, value)
        variable.is_writable = bool(kind and kind.is_writable)
        return variable

    def _declare_function(
        self, attributes: Node, name: Node, declared: Node, result: Node, body: Node
    ) -> Function:
        own = self._attributes(attributes, (*STAGES, "workgroup_size", "must_use"))
        if len(own.keys() & set(STAGES)) > 1:
            raise Mistake("a function can be the entry point of only one stage")
        io, self.scope.prefix = _IO if own.keys() & set(STAGES) else (), str(name)
        parameters = {}
        for given, parameter, annotation in (each.children for each in declared.children):
            with at(parameter):
                if is_data(of := self.type(annotation)):
                    check_value_type(of)
                parameters[self.scope.variable(parameter, of)] = self._attributes(given, io)
        of_result = self._attributes(result.children[0], io) if result else {}
        if result:
            check_value_type(returns := self.type(result.children[1]))
            self.returns = returns
        with self.scope.block():
            for variable, node in zip(parameters, declared.children, strict=True):
                self.scope.define(node.children[1], variable)
            step, exits = self.statements(body.children[1:])
        if result and Exit.NEXT in exits:
            raise Mistake(f"`{name}` can end without returning {spell(self.returns)}")
        return Function(name, own, parameters, self.returns, of_result, step, self.usage)
