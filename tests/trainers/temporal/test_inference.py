from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eventmill.schemas.time_order import INVERSE, TIME_LABELS, sound_triangles
from eventmill.trainers.temporal.inference import Scores, best_labels
from eventmill.trainers.temporal.rules import LABELS, NONE, make_rules, triangles
from tests.trainers.temporal.whole_milp import satisfies, solve_program, total_score, write_program

POINT_LABELS = ("BEFORE", "AFTER", "SIMULTANEOUS", "VAGUE")


def random_scores(seed, n_words):
    random = np.random.default_rng(seed)
    sentences = np.sort(random.integers(0, 4, n_words))
    near = [(i, j) for i, j in combinations(range(n_words), 2) if sentences[j] - sentences[i] < 2]
    pairs = np.array([pair for pair in near if random.random() < 0.9], dtype=np.int64).reshape(-1, 2)
    links = random.dirichlet([*[0.4] * NONE, random.choice([0.1, 0.5, 1.5])], len(pairs))
    return Scores(random.uniform(-1, 1, n_words) * random.choice([0.1, 1, 5]), pairs, links)


@pytest.mark.parametrize("transitivity", ["sound", "paper", "off"])
@pytest.mark.parametrize("consistency", ["both", "links"])
@settings(max_examples=30)
@given(st.integers(0, 10**6), st.integers(1, 8), st.sampled_from([TIME_LABELS, POINT_LABELS, ("BEFORE", "AFTER")]))
def test_inference_equals_the_whole_program(transitivity, consistency, seed, n_words, known):
    scores, rules = random_scores(seed, n_words), make_rules(known, transitivity, consistency)
    program, (events, labels) = write_program(scores, rules), best_labels(scores, rules)
    assert satisfies(program, events, labels)
    assert total_score(scores, events, labels) == pytest.approx(solve_program(program), abs=1e-5)


def test_the_weakest_link_of_a_cycle_gives_way():
    links = np.zeros((3, len(LABELS)))
    links[0, 0], links[1, 1], links[1, 0], links[2, 0] = 0.9, 0.6, 0.4, 0.9
    scores = Scores(np.ones(3), np.array([[0, 1], [0, 2], [1, 2]]), links)
    assert [LABELS[at] for at in best_labels(scores, make_rules(TIME_LABELS, "off", "both"))[1]][1] == "AFTER"
    assert [LABELS[at] for at in best_labels(scores, make_rules(TIME_LABELS, "sound", "both"))[1]] == ["BEFORE"] * 3


def test_triangles_are_all_found():
    pairs = random_scores(3, 12).pairs
    rows = {(i, j): row for row, (i, j) in enumerate(pairs.tolist())}
    sides = [(rows.get((i, j)), rows.get((j, k)), rows.get((i, k))) for i, j, k in combinations(range(12), 3)]
    assert sorted(map(tuple, triangles(pairs).tolist())) == sorted(each for each in sides if None not in each)


@pytest.mark.parametrize(
    ("left", "right", "thirds"),
    [
        ("BEFORE", "BEFORE", {"BEFORE"}),
        ("BEFORE", "INCLUDES", {"BEFORE"}),
        ("IS_INCLUDED", "AFTER", {"AFTER"}),
        ("SIMULTANEOUS", "INCLUDES", {"INCLUDES"}),
        ("BEFORE", "IS_INCLUDED", {"BEFORE", "IS_INCLUDED", "VAGUE"}),
        ("BEFORE", "AFTER", set(TIME_LABELS)),
        ("VAGUE", "VAGUE", set(TIME_LABELS)),
    ],
)
def test_the_sound_table(left, right, thirds):
    assert {third for third in TIME_LABELS if (left, right, third) in sound_triangles()} == thirds


def test_the_sound_table_does_not_depend_on_text_order():
    for ij, jk, ik in product(TIME_LABELS, repeat=3):
        assert ((ij, jk, ik) in sound_triangles()) == ((INVERSE[ij], ik, jk) in sound_triangles())
        assert ((ij, jk, ik) in sound_triangles()) == ((ik, INVERSE[jk], ij) in sound_triangles())
