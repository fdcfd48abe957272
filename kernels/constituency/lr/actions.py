"""The probabilities of an LR table's actions, and the costs that a beam foresees from them."""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastparse.kernels.core.arrays import Keys
from fastparse.kernels.core.hashing import find, mix
from fastparse.kernels.core.jit import inner
from fastparse.kernels.learning.tables import FloatVector

Costs = Annotated[NDArray[np.uint8], np.uint8, (None, None)]

SHIFT = -1  # in place of a reduction
COST_UNIT = 0.25  # nats
NEVER_SEEN = 1  # the lowest bit of a cost: the action has no event, which saves looking for one
IMPOSSIBLE = 255  # the cost of a reduction that the lookahead forbids


class Actions(NamedTuple):
    """Log probabilities of a lookahead and an action, given a state."""

    keys: Keys  # a hash table of the state, lookahead, reduction and state reached, into `seen`
    seen: FloatVector
    unseen: FloatVector  # by state
    mean: float  # over the actions of training; the search for the best mean starts here


class Outlook(NamedTuple):
    """The least that it can cost to shift a lookahead, whatever lies below on the stack."""

    states: Costs  # [lookahead, state], whose own action is the shift
    reductions: Costs  # [lookahead, reduction], for that action and those after it


def bonus_of(actions: Actions) -> float:
    """What each action earns in the beam, since a stack that has taken fewer owes more."""
    return 2.5 - actions.mean


@inner
def nats(cost: int) -> float:
    return COST_UNIT * (cost & ~NEVER_SEEN)


@inner
def log_probability(
    actions: Actions, state: int, lookahead: int, reduction: int, reached: int, cost: int
) -> Any:
    found = -1
    if not cost & NEVER_SEEN:
        found = find(actions.keys, mix(mix(mix(mix(0, state), lookahead), reduction), reached))
    if found < 0:
        return np.float64(actions.unseen[np.uint64(state)])
    return np.float64(actions.seen[np.uint64(found)])
