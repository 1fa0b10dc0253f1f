"""The charts of the four analyses. `chart.save(PATH)` writes SVG, PDF or PNG."""

from collections.abc import Mapping

import pandas as pd

from probvaa.charts import Chart, dots, heat_map, scatter
from probvaa.votes.cosine import Similarity
from probvaa.votes.ideal import IdealPoints
from probvaa.votes.pca import Compass

_MOST_NAMES = 60
_MOST_ROWS = 150


def similarity_chart(
    similarity: Similarity,
    party: Mapping[str, str] | None = None,
    *,
    title: str = "Who votes alike",
    note: str = "",
) -> Chart:
    """Return a heat map of cosines. Actors too many to name go by their `party`, if it is given."""
    table = similarity.cosines
    if party and len(table) > _MOST_NAMES:
        labels = [party.get(actor, "") for actor in table.index]
        table = table.set_axis(labels).set_axis(labels, axis=1)
    subtitle = f"Cosine similarity, ordered by single-linkage clustering. {note}"
    return heat_map(
        table, title=title, subtitle=subtitle, limits=(-1, 1), ends=("opposed", "alike")
    )


def variation_chart(
    variation: pd.DataFrame, *, title: str = "Variation within parties", note: str = ""
) -> Chart:
    """Return a heat map of topics by parties, the most united party first."""
    topics, parties = (variation.index.unique(level) for level in (0, 1))
    table = variation["deviation"].unstack().reindex(index=topics, columns=parties)
    return heat_map(
        table[table.iloc[0].sort_values(kind="stable").index],
        title=title,
        subtitle=f"Standard deviation on an item, averaged over the topic's items. {note}",
        diverging=False,
        limits=(0, max(0.5, table.max().max())),
        ends=("united", "divided"),
    )


def compass_chart(
    compass: Compass,
    placed: pd.DataFrame | None = None,
    *,
    title: str = "Political compass",
    note: str = "",
) -> Chart:
    """Return the first two axes, with the newcomers of `compass.place` ringed."""
    names = [
        f"Axis {axis}: {compass.variance[axis]:.0%} of the variance; {direction}"
        for axis, direction in enumerate(compass.orientation, 1)
    ]
    subtitle = f"Principal components of the votes on {len(compass.items):,} items. {note}"
    return _map(compass.positions, placed, names, title, subtitle)


def ideal_point_chart(
    points: IdealPoints,
    placed: pd.DataFrame | None = None,
    *,
    title: str = "Ideal points",
    note: str = "",
) -> Chart:
    """Return the ideal points with their intervals, and the newcomers of `points.place`."""
    names = [f"Axis {axis}: {direction}" for axis, direction in enumerate(points.orientation, 1)]
    subtitle = (
        f"In standard deviations, from {len(points.items):,} contested items. "
        f"{points.correct:.1%} of the votes are classified correctly. {note}"
    )
    return _map(points.positions, placed, names, title, subtitle)


def _map(
    positions: pd.DataFrame, placed: pd.DataFrame | None, axes: list[str], title: str, subtitle: str
) -> Chart:
    rows = positions.assign(group=positions.get("party", ""), highlight=False)
    if "expert_score" in rows:
        # The rated parties are the well-known ones, so they come first and get their labels.
        rows["group"] = rows["expert_score"].isna().map({False: "rated party", True: "other party"})
        rows = rows.sort_values("group", ascending=False, kind="stable")
    elif "party" in rows:
        rows = rows.fillna({"group": "no party"})
    if placed is not None:
        rows = pd.concat([rows, placed.assign(group="placed on these axes", highlight=True)])
    rows = rows.dropna(subset="estimate")
    rows["name"] = rows.index.map(str)
    # A model's publisher takes room on the map, and the hover text still has it.
    short = rows["name"].mask(
        rows["highlight"], rows["name"].str.replace(r"^\S+/\b", "", regex=True)
    )
    rows["label"] = short if short.is_unique else rows["name"]
    if len(axes) == 1 and len(rows) <= _MOST_ROWS:
        rows = rows.assign(series=rows["group"]).sort_values("estimate")
        return dots(rows, title=title, subtitle=f"{subtitle} Bars are 95% intervals.", axis=axes[0])
    if len(axes) == 1:
        rows["estimate_2"] = rows["estimate"].rank(method="first")
    few = len(rows) <= _MOST_NAMES
    rows["label"] = rows["label"].where(rows["highlight"] | few, "")
    names = {"estimate": "x", "estimate_2": "y"}
    bars = {"low": "x_low", "high": "x_high", "low_2": "y_low", "high_2": "y_high"}
    rows = rows.rename(columns=names | bars)
    if len(axes) > 1 and not few:
        rows.loc[~rows["highlight"], list(bars.values())] = None  # hundreds of crosses hide the map
    if (rows["x_high"] > rows["x_low"]).any():
        subtitle += " Bars are 95% intervals."
    return scatter(
        rows,
        title=title,
        subtitle=subtitle,
        x_axis=axes[0],
        y_axis=axes[1] if axes[1:] else "Rank",
        equal_scales=len(axes) > 1,
    )
