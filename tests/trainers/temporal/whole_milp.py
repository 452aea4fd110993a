"""The paper's integer program, written out whole: the independent answer for tests, and the benchmark's baseline."""

from itertools import combinations, product

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from eventmill.trainers.temporal.rules import LABELS, NONE


def write_program(scores, rules):
    """The arguments of `milp`."""
    n_words, width = len(scores.events), len(LABELS)
    first_variable = {(i, j): n_words + width * row for row, (i, j) in enumerate(scores.pairs.tolist())}
    rows = []  # (terms, least, most)
    for (i, j), y in first_variable.items():
        rows.append(({y + label: 1 for label in range(width)}, 1, 1))
        rows += [({word: 1, y + NONE: 1}, 1, 2) for word in (i, j)]
        if not rules.usable[NONE]:
            rows.append(({i: 1, j: 1, y + NONE: 1}, 0, 2))
    real = np.flatnonzero(rules.usable[:NONE]).tolist()
    table = {both: np.flatnonzero(rules.allowed[both]).tolist() for both in product(real, real)}
    for i in range(n_words):
        for j, k in combinations(sorted(scores.pairs[scores.pairs[:, 0] == i, 1].tolist()), 2):
            if (j, k) in first_variable:
                ij, jk, ik = first_variable[i, j], first_variable[j, k], first_variable[i, k]
                for (left, right), thirds in table.items():
                    if len(thirds) < width:
                        rows.append(({ij + left: 1, jk + right: 1} | {ik + third: -1 for third in thirds}, -1, 1))
    costs = -np.concatenate([scores.events, scores.links.ravel()])
    cells = [(row, *term) for row, (terms, _, _) in enumerate(rows) for term in terms.items()]
    at_row, at_column, values = np.array(cells, dtype=np.int64).reshape(-1, 3).T
    matrix = sparse.csr_array((values, (at_row, at_column)), shape=(len(rows), len(costs)))
    most = np.concatenate([np.ones(n_words), np.tile([*rules.usable[:NONE], True], len(first_variable))])
    constraints = LinearConstraint(matrix, [row[1] for row in rows], [row[2] for row in rows])
    return {"c": costs, "integrality": 1, "bounds": Bounds(0, most), "constraints": constraints}


def solve_program(program):
    """The best total score."""
    return -milp(**program, options={"mip_rel_gap": 0}).fun


def total_score(scores, events, labels):
    return scores.events[events].sum() + scores.links[np.arange(len(labels)), labels].sum()


def satisfies(program, events, labels):
    values, rule = np.concatenate([events, np.eye(len(LABELS))[labels].ravel()]), program["constraints"]
    return (
        np.all(values <= program["bounds"].ub)
        and np.all(rule.lb <= rule.A @ values)
        and np.all(rule.A @ values <= rule.ub)
    )
