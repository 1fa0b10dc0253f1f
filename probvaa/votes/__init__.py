"""Positions from a matrix of votes or answers."""

from probvaa.votes.answers import model_votes, party_votes, template_votes
from probvaa.votes.cosine import Similarity, nearest, similarity
from probvaa.votes.figures import (
    compass_chart,
    ideal_point_chart,
    similarity_chart,
    variation_chart,
)
from probvaa.votes.ideal import IdealPoints, ideal_points
from probvaa.votes.matrix import Votes
from probvaa.votes.pca import Compass, compass
from probvaa.votes.reading import read_votes
from probvaa.votes.spread import variation

__all__ = [
    "Compass",
    "IdealPoints",
    "Similarity",
    "Votes",
    "compass",
    "compass_chart",
    "ideal_point_chart",
    "ideal_points",
    "model_votes",
    "nearest",
    "party_votes",
    "read_votes",
    "similarity",
    "similarity_chart",
    "template_votes",
    "variation",
    "variation_chart",
]
