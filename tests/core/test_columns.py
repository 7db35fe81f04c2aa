"""The quick grouped operations, against plain loops."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest

from engine.core.columns import any_in_group, distinct, first_row, known, last_row, objects, repeated, rows_by_value


@pytest.mark.parametrize("seed", range(20))
def test_the_first_and_last_chosen_rows_of_each_group(seed):
    random = np.random.default_rng(seed)
    groups, among = random.integers(0, 6, seed), random.random(seed) < seed % 4 / 3
    chosen = [np.flatnonzero(among & (groups == group)).tolist() for group in groups]
    assert first_row(groups, among).tolist() == [min(rows, default=-1) for rows in chosen]
    assert last_row(groups, among).tolist() == [max(rows, default=-1) for rows in chosen]
    assert any_in_group(groups, among).tolist() == list(map(bool, chosen))


def test_text_is_judged_by_its_value_and_not_by_which_object_holds_it():
    cells = objects(["", np.str_(""), "ab", "".join("ab"), 0.0, ""])
    assert known(cells).tolist() == [False, False, True, True, True, False]
    assert known(cells.reshape(2, 3).T).tolist() == [[False, True], [False, True], [True, False]]
    assert [part.tolist() for part in distinct(cells)] == [[0, 0, 1, 1, 2, 0], ["", "ab", 0.0]]
    assert [part.tolist() for part in distinct(repeated("a", 2))] == [[0, 0], ["a"]]
    assert [part.tolist() for part in distinct(repeated("a", 0))] == [[], []]


@pytest.mark.parametrize(("length", "run"), [(0, 1), (40, 1), (4000, 1), (1000, 9), (3000, 5)])
@pytest.mark.parametrize(
    "pool",
    [
        np.array([0.0, -0.0, 1.5, np.nan, -np.nan, np.inf]),
        np.array([3, -1, 2**62]),
        np.array([True, False]),
        objects(["", "1", 1.0, 1, None, float("nan"), np.nan, dt.date(2024, 1, 2), dt.date(2024, 1, 2), ("a", 1)]),
    ],
    ids=lambda pool: str(pool.dtype),
)
def test_distinct_values_are_those_that_pandas_finds_at_any_length(pool, length, run):
    values = pool[np.random.default_rng(length).integers(len(pool), size=length)].repeat(run)
    (codes, uniques), expected = distinct(values), pd.factorize(values, use_na_sentinel=False)
    assert codes.tolist() == expected[0].tolist()
    assert pd.Series(uniques, dtype=uniques.dtype).equals(pd.Series(expected[1], dtype=values.dtype))


def test_each_values_rows_are_found_in_order():
    found = rows_by_value(objects(["b", "", "a", "b", "a", "b"]))
    assert {value: rows.tolist() for value, rows in found.items()} == {"b": [0, 3, 5], "": [1], "a": [2, 4]}
    assert rows_by_value(objects([])) == {}
