"""The comparison of an incoming value with a stored one."""

import operator

from softrhi.jit.lanes import BOOL, Value, constant
from softrhi.state.depth_stencil import Compare

_OPERATORS = {
    Compare.LESS: operator.lt,
    Compare.EQUAL: operator.eq,
    Compare.LESS_EQUAL: operator.le,
    Compare.GREATER: operator.gt,
    Compare.NOT_EQUAL: operator.ne,
    Compare.GREATER_EQUAL: operator.ge,
}


def holds(compare: Compare, incoming: Value, stored: Value) -> Value:
    """The comparison must be literal: see `Compare.literal`."""
    if compare in (Compare.NEVER, Compare.ALWAYS):
        return constant(compare == Compare.ALWAYS, BOOL).splat()
    outcome: Value = _OPERATORS[compare](incoming, stored)
    return outcome
