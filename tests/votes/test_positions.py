"""The compass and the ideal points, on votes whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import linalg, special

from probvaa import InputError
from probvaa.votes import Votes, compass, ideal_points
from probvaa.votes.ideal import _derivatives, _joint_covariances

both = pytest.mark.parametrize("analyse", [compass, ideal_points])


def points(positions):
    return positions.filter(like="estimate").to_numpy()


@both
@pytest.mark.parametrize("dimensions", [1, 2])
def test_an_actor_entered_as_a_newcomer_lands_on_itself(simulate, analyse, dimensions):
    votes, _ = simulate(20, 40, (2, 1), missing=0.2)
    found = analyse(votes, dimensions)
    placed = found.place(votes.iloc[:, ::-1].assign(unknown=1))
    assert points(placed) == pytest.approx(points(found.positions), abs=1e-3)


@both
def test_fewer_answers_widen_the_interval_and_under_five_give_no_place(simulate, analyse):
    votes, _ = simulate(40, 60)
    found = analyse(votes, 1)
    answers = votes.loc["a0", found.items.index]
    placed = found.place(pd.DataFrame({n: answers[:n] for n in (40, 10, 4)}).T)
    widths = placed["high"] - placed["low"]
    assert 0 < widths[40] < widths[10]
    assert placed.loc[4].dropna().to_dict() == {"items": 4}
    with pytest.raises(InputError, match="share no item"):
        found.place(votes.add_prefix("other "))


@both
def test_an_axis_points_where_it_is_told_or_as_the_experts_do(simulate, analyse):
    matrix, truth = simulate(20, 40)
    left, right = (matrix.index[i] for i in (truth.argmin(), truth.argmax()))
    for name in (left, right):
        assert analyse(matrix, 1, positive=name.upper()).positions.loc[name, "estimate"] > 0
    for sign in (1, -1):
        scores = dict(zip(matrix.index, sign * truth[:, 0], strict=True))
        found = analyse(Votes(matrix, expert_score=scores), 1)
        assert sign * found.positions.loc[right, "estimate"] > 0
        assert "experts" in found.orientation[0]
    with pytest.raises(InputError, match="no party or actor 'nobody'"):
        analyse(matrix, positive="nobody")
    with pytest.raises(InputError, match="'absent' has no position"):
        analyse(matrix.reindex([*matrix.index, "absent"]), left="absent")


@both
def test_the_order_of_rows_and_columns_changes_nothing(simulate, analyse):
    votes, _ = simulate(15, 30, (2, 1), missing=0.1)
    turned = analyse(votes.iloc[::-1, ::-1], 2).positions
    assert points(turned)[::-1] == pytest.approx(points(analyse(votes, 2).positions), abs=1e-3)


@both
def test_two_chambers_with_no_vote_in_common_are_refused(simulate, analyse):
    votes, _ = simulate(10, 20)
    votes.iloc[:5, :10] = votes.iloc[5:, 10:] = np.nan
    with pytest.raises(InputError, match="links 'a0' with 'a5'"):
        analyse(votes)


@both
@settings(max_examples=20)
@given(
    arrays(float, (4, 6), elements=st.sampled_from([1, -1, 0, np.nan])),
    st.sampled_from([1, 2]),
)
def test_any_small_matrix_gives_finite_positions_or_a_reason(analyse, votes, dimensions):
    try:
        found = analyse(pd.DataFrame(votes), dimensions).positions
    except InputError:
        return
    assert np.isfinite(found[found["items"] > 0]).all(axis=None)
    assert np.isnan(points(found[found["items"] == 0])).all()


def test_without_gaps_the_compass_is_the_svd(simulate):
    votes, _ = simulate(30, 12, (2, 1))
    u, s, vt = np.linalg.svd(votes - votes.mean(), full_matrices=False)
    found = compass(votes)
    assert abs(points(found.positions)) == pytest.approx(abs(u * s)[:, :2])
    assert found.variance.values == pytest.approx((s**2 / sum(s**2))[:10])
    assert found.defining_items(1).index.tolist() == [
        (axis + 1, votes.columns[abs(vt[axis]).argmax()]) for axis in (0, 1)
    ]


def test_a_change_of_members_makes_no_axis_of_its_own(simulate):
    votes, _ = simulate(60, 200, (2, 1))
    whole = points(compass(votes).positions)
    votes.iloc[:20, :130] = votes.iloc[40:, 130:] = np.nan
    found = points(compass(votes).positions)
    assert abs(found) == pytest.approx(abs(whole), abs=whole[:, 0].std() / 2)


def test_compass_intervals_cover_where_all_the_answers_would_have_led(simulate):
    votes, _ = simulate(340, 38, (2, 1))
    found, strangers = compass(votes[:40]), votes[40:]
    truth = found.place(strangers)["estimate"]
    placed = found.place(strangers.where(np.random.default_rng(0).random(strangers.shape) < 0.3))
    assert 0.9 < truth.between(placed["low"], placed["high"])[placed["items"] >= 5].mean() < 0.995


def test_ideal_points_recover_two_dimensions_within_their_intervals(simulate):
    votes, truth = simulate(80, 200, (2, 1), missing=0.1)
    found = ideal_points(votes, 2)
    table = found.positions
    assert np.cov(points(table).T) == pytest.approx(np.eye(2), abs=1e-9)
    truth = truth @ linalg.orthogonal_procrustes(truth, points(table))[0]
    assert table["estimate"].corr(pd.Series(truth[:, 0], table.index)) > 0.98
    assert (table.filter(like="low") < truth).to_numpy().mean() > 0.95
    assert (table.filter(like="high") > truth).to_numpy().mean() > 0.95


def test_the_reported_parameters_give_the_reported_classification(simulate):
    votes, _ = simulate(30, 50, (2, 1), missing=0.1)
    found = ideal_points(votes.assign(unanimous=1), 2, positive=["a1", "a2"])
    items, cast = found.items, votes[found.items.index]
    utility = (
        points(found.positions) @ items.filter(like="discr").T - items[["difficulty"]].values.T
    )
    right = (special.ndtr(utility.values) > 0.5) == (cast > 0)
    assert found.correct == pytest.approx(right[cast.notna()].sum().sum() / cast.count().sum())
    assert found.majority_correct < found.correct
    assert "unanimous" not in items.index


def test_a_perfectly_partisan_voter_is_outermost_and_finite(simulate):
    votes, truth = simulate(30, 80)
    votes.loc["loyal"] = np.sign(truth[:, 0] @ (votes - votes.mean()))
    found = ideal_points(votes, positive="loyal").positions
    assert found["estimate"].idxmax() == "loyal"
    assert found.loc["loyal", "high"] < 6


def test_two_wholly_opposed_blocs_are_finite_in_one_dimension_and_have_no_second():
    votes = pd.DataFrame(np.outer([1] * 5 + [-1] * 5, [1, -1] * 10))
    found = ideal_points(votes)
    assert found.correct == 1
    assert abs(found.positions["estimate"].values) == pytest.approx(0.9**0.5)
    with pytest.raises(InputError, match="fewer than 2 dimensions"):
        ideal_points(votes, 2)
    with pytest.raises(InputError, match="no is -1"):
        ideal_points(votes.clip(0))


@pytest.mark.parametrize("side", [1, -1, 0])
def test_a_votes_derivatives_are_those_of_log_phi_far_into_both_tails(side):
    utility, step = np.linspace(-200, 200, 4_001), 1e-2
    below, at, above = (special.log_ndtr(side * (utility + d)) for d in (-step, 0, step))
    slope, weight = _derivatives(np.full(utility.shape, side), utility)
    assert slope == pytest.approx((above - below) / (2 * step), abs=1e-4)
    assert weight == pytest.approx((2 * at - above - below) / step**2, abs=1e-4)


@pytest.mark.parametrize(("actors", "items"), [(4, 9), (12, 3)])
def test_covariances_are_blocks_of_the_whole_inverse_hessian(actors, items):
    rng = np.random.default_rng(0)
    x, b = rng.normal(size=(actors, 2)), rng.normal(size=(items, 3))
    weights = rng.random((actors, items))
    hessian = np.diag([1.0] * x.size + [1 / 25] * b.size)
    for (i, j), weight in np.ndenumerate(weights):
        by_x, by_b = np.zeros(x.shape), np.zeros(b.shape)
        by_x[i], by_b[j] = b[j, :2], [*x[i], -1]
        gradient = np.append(by_x, by_b)
        hessian += weight * np.outer(gradient, gradient)
    whole = np.linalg.inv(hessian)
    expected = [whole[i : i + 2, i : i + 2] for i in range(0, x.size, 2)]
    assert _joint_covariances(weights, x, b) == pytest.approx(np.array(expected))
