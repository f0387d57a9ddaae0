import pickle
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from ctm_plugin import InputError
from ctm_plugin.utils.id_index import IdIndex
from tests import synthetic_data


def test_ids_match_by_text_and_keep_their_types():
    values = [7, "007", "NA", "1e5", 10**20, "é"]
    ids = IdIndex.from_unique_values(values, "document")
    assert ids.find_rows(["7", 7.0, " 7.0 ", np.int32(7)]).tolist() == [0, 0, 0, 0]
    assert ids.find_rows(["007", "NA", "1e5", str(10**20), "e\u0301"]).tolist() == [1, 2, 3, 4, 5]
    assert ids.find_rows([100000, "07"]).tolist() == [-1, -1]
    assert ids.get_ids(np.arange(6)).tolist() == values


@pytest.mark.parametrize(
    ("values", "message"), [([1, "1"], "duplicate"), ([1, None], "no id"), ([np.nan], "no id")]
)
def test_duplicate_and_missing_ids_are_rejected(values, message):
    with pytest.raises(InputError, match=message):
        IdIndex.from_unique_values(values, "document")


def test_row_numbers_continue_but_explicit_ids_must_be_new():
    ids = IdIndex.from_unique_values(["a", 5], "document")
    assert ids.append_ids(IdIndex.from_row_count(2, "document")).values == ["a", 5, 6, 7]
    with pytest.raises(InputError, match="already"):
        ids.append_ids(IdIndex.from_unique_values(["5"], "document"))


def test_ids_are_a_read_only_sequence():
    ids = IdIndex.from_unique_values(["a", 7, "007"], "user")
    assert isinstance(ids, Sequence)
    assert list(ids) == ["a", 7, "007"]
    assert list(reversed(ids)) == ["007", 7, "a"]
    assert (ids[-1], ids[np.int64(1)], ids[:2]) == ("007", 7, ["a", 7])
    assert (ids.index("7"), ids.count(7.0), ids.count("b")) == (1, 1, 0)
    with pytest.raises(ValueError, match="not in rows"):
        ids.index("a", 1)
    with pytest.raises(TypeError):
        ids[0] = "b"


def test_model_users_iterate(ctr):
    assert list(ctr.users) == list(dict.fromkeys(synthetic_data.make_reads()["user"]))


def test_lookups_and_pickling_run_concurrently():
    ids = IdIndex(list(range(20_000)), "user")
    attribute_names = set(vars(ids))

    def query_index(row):
        restored = pickle.loads(pickle.dumps(ids))
        return ids.get_row(row), ids.get_ids(np.array([row]))[0], restored.get_row(row)

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(query_index, range(16))) == [(row,) * 3 for row in range(16)]
    assert set(vars(ids)) == attribute_names
