import numpy as np

from railzoo.core.assignment import greedy_pairs


def test_the_cheapest_pair_goes_first_even_if_it_costs_another_its_partner():
    candidates = np.array([[0, 0], [0, 1], [1, 1], [2, 2]])
    assert greedy_pairs(candidates, np.array([2, 1, 2, 9])) == [(0, 1), (2, 2)]
    assert greedy_pairs(candidates) == [(0, 0), (1, 1), (2, 2)]
