"""A blend state at work in one variant of a pipeline."""

import ctypes

from softrhi.device.pipelines.blend_checks import check_blend
from softrhi.device.pipelines.blend_table import Rows
from softrhi.device.pipelines.contexts import DynamicState
from softrhi.device.pipelines.outputs import check_targets_fed
from softrhi.device.pipelines.tiers import Specialize, Tiered
from softrhi.device.pipelines.variant import Variant
from softrhi.jit.memory import structure
from softrhi.jit.routines import Routine
from softrhi.merger.records import TIER
from softrhi.state.blend import BlendState

_Tier = structure(TIER)


class Merger:
    """Draws reach its routines through a TIER record, so a promotion reaches recorded draws too."""

    def __init__(self, variant: Variant, blend: BlendState, rows: Rows, policy: Specialize) -> None:
        if program := variant.description.fragment:
            check_targets_fed(program, variant.context.color_formats, blend)
        for target, format, sources, _ in variant.outputs:
            check_blend(f"draw: target {target}", blend.targets[target], format, len(sources) > 1)

        def build(own: bool) -> dict[str, Routine]:
            return variant.fragment_routines(blend.targets) if own else variant.table_tier[0]

        self.variant, self._rows = variant, rows
        self._tiered, self._tier = Tiered(policy, build), _Tier()
        self.tier_address = ctypes.addressof(self._tier)
        mergers = [] if self._tiered.is_specialised else variant.table_tier[1]
        self._table_mergers = tuple(merger.address for merger in mergers)
        self._link()

    def _link(self) -> None:
        self._tier.is_counting = self._tiered.is_undecided
        for field, routine in self._tiered.current().items():
            setattr(self._tier, field, routine.address)

    def promote_if_due(self) -> None:
        if self._tier.is_counting:
            self._tiered.blocks = max(self._tiered.blocks, self._tier.blocks)
            if self._tiered.is_specialised:
                self._link()

    def routines(self) -> dict[str, Routine]:
        return self.variant.geometry_routines | self._tiered.current()

    def record(self, dynamic: DynamicState) -> bytes:
        """A draw's record, up to its arguments."""
        draw = self.variant.record(dynamic)
        draw.tier, draw.blend_rows = self.tier_address, self._rows.address
        draw.table_mergers = self._table_mergers
        return bytes(draw)
