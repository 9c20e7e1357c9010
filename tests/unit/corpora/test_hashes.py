import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthmt.corpora.hashes import HashSet, hash_lines


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("İZMİR SICAK MI?", "İzmir sıcak mı?"),
        ("İZMİR SICAK MI?", "izmir sıcak mı ?"),
        ("ΚΑΛΟΣ ΚΑΙΡΟΣ", "Καλός καιρός"),
        ("GROSSE STRASSE", "große Straße"),
        ("می\u200cروم", "می روم"),
    ],
)
def test_hash_lines_ignores_case_and_spacing(first, second):
    first_hash, second_hash, other_hash = hash_lines([first, second, first + "x"], 2)
    assert first_hash == second_hash != other_hash


@settings(max_examples=40)
@given(st.lists(st.lists(st.integers(0, 30), max_size=12), max_size=8))
def test_hash_set_agrees_with_a_builtin_set(batches):
    hash_set, expected_members = HashSet(), set()
    for batch in batches:
        expected = [v not in expected_members and v not in batch[:i] for i, v in enumerate(batch)]
        assert hash_set.add(np.array(batch, np.uint64)).tolist() == expected
        expected_members.update(batch)
    is_member = hash_set.contains(np.arange(31, dtype=np.uint64))
    assert set(np.flatnonzero(is_member)) == expected_members
