"""Positions from a matrix of votes or answers."""

from probvaa.positions.evaluation import evaluate, read_scores
from probvaa.positions.result import Positions
from probvaa.votes.agreement import Similarity, nearest, similarity, variation, variation_chart
from probvaa.votes.answers import model_votes, party_votes, template_votes
from probvaa.votes.ideal import IdealPoints, ideal_points
from probvaa.votes.matrix import Votes
from probvaa.votes.pca import Compass, compass
from probvaa.votes.reading import read_votes

compass_chart = Compass.chart
ideal_point_chart = IdealPoints.chart
similarity_chart = Similarity.chart

__all__ = [
    "Compass",
    "IdealPoints",
    "Positions",
    "Similarity",
    "Votes",
    "compass",
    "compass_chart",
    "evaluate",
    "ideal_point_chart",
    "ideal_points",
    "model_votes",
    "nearest",
    "party_votes",
    "read_scores",
    "read_votes",
    "similarity",
    "similarity_chart",
    "template_votes",
    "variation",
    "variation_chart",
]
