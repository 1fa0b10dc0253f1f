# isort: skip_file
from .agreement import (
    Similarity as Similarity,
    Variation as Variation,
    nearest as nearest,
    similarity as similarity,
    variation as variation,
)
from .answers import (
    model_votes as model_votes,
    party_votes as party_votes,
    template_votes as template_votes,
)
from .ideal import IdealPoints as IdealPoints, ideal_points as ideal_points
from .matrix import Votes as Votes
from .pca import Compass as Compass, compass as compass
from .reading import read_votes as read_votes
from .shared import Positions as Positions, evaluate as evaluate, read_scores as read_scores
