from hypothesis import given
from hypothesis import strategies as st

from probvaa.sampling.huggingface.engine import group_by_prefix


@given(
    st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=6), min_size=1, max_size=20),
    st.integers(0, 6),
)
def test_each_prompt_is_in_one_group_and_starts_with_its_prefix(prompts, cost):
    found = group_by_prefix(prompts, range(len(prompts)), cost)
    assert sorted(i for group in found for i in group.members) == list(range(len(prompts)))
    for shared, members in found:
        assert len({tuple(prompts[i][:shared]) for i in members}) == 1
        assert all(len(prompts[i]) > shared for i in members)


def test_a_long_instruction_makes_a_group_and_a_shared_word_does_not():
    prompts = [[1, *[order] * 20, i // 2, i] for order in (7, 8) for i in range(10)]
    assert group_by_prefix(prompts, range(20), cost=50) == [
        (21, list(range(10))),
        (21, list(range(10, 20))),
    ]
    assert group_by_prefix(prompts, range(20), cost=500) == [(1, list(range(20)))]
