"""The key-argument tagger's integer program as Zeng et al. state it, on HiGHS: the baseline for our own decoder."""

from itertools import permutations

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp


def solve_milp(emissions, transitions, frames, margin=0.0, limit=1):
    """The scores of the best sequences. A variable says that a word has one tag and the next word another.

    Pairs that C3 forbids get no variable, and the last word's only successor is the end.
    """
    words, tags = emissions.shape
    word, tag, following = np.indices((words, tags, tags)).reshape(3, -1)
    opens_inside = (word == 0) & (tag > 0) & (tag % 2 == 0)
    strays_inside = (following > 0) & (following % 2 == 0) & (tag != following) & (tag != following - 1)
    kept = ~opens_inside & ~strays_inside & ((word < words - 1) | (following == 0))
    word, tag, following = word[kept], tag[kept], following[kept]
    scores = emissions[word, tag] + np.where(word < words - 1, transitions[tag, following], 0)

    def sums(rows, count):
        return sparse.csr_array((np.ones(len(rows)), (rows, np.arange(len(rows)))), (count, len(rows)))

    arriving, leaving = sums(word * tags + following, words * tags), sums(word * tags + tag, words * tags)
    opened = sums(tag, tags)[1::2]
    constraints = [LinearConstraint(sums(word, words), 1, 1), LinearConstraint(arriving[:-tags] - leaving[tags:], 0, 0)]
    constraints += [
        LinearConstraint(opened[[first]] - words * opened[[second]], ub=0)
        for frame in frames
        for first, second in permutations(frame, 2)
    ]
    found = []
    while len(found) < limit:
        result = milp(-scores, integrality=1, bounds=Bounds(0, 1), constraints=constraints, options={"mip_rel_gap": 0})
        if not result.success or (found and found[0] + result.fun > margin):
            break
        found.append(-result.fun)
        constraints.append(LinearConstraint(sparse.csr_array(result.x.round()[None]), ub=words - 1))
    return found
