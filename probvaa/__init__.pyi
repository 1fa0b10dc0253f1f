# isort: skip_file
from . import prose as prose, text as text, votes as votes
from .api import (
    dry_run as dry_run,
    import_answers as import_answers,
    load as load,
    merge as merge,
    run as run,
    run_conditions as run_conditions,
    run_series as run_series,
    run_shard as run_shard,
    score as score,
)
from ._util.errors import (
    IncompleteRunError as IncompleteRunError,
    InputError as InputError,
    ProbvaaError as ProbvaaError,
)
from .expansion import expand as expand
from .gating.comparison import Comparison as Comparison, compare as compare
from .questionnaire.checking import check_questionnaire as check_questionnaire
from .questionnaire.names import (
    Dataset as Dataset,
    fetch_dataset as fetch_dataset,
    list_datasets as list_datasets,
)
from .questionnaire.paper import fetch_probvaa as fetch_probvaa
from .reporting.exports import export as export
from .reporting.leaderboard import leaderboard as leaderboard
from .reporting.report import report as report
from .reporting.terminal import summary as summary
from .scoring.estimates import Estimate as Estimate
from .scoring.result import Result as Result
from .stance import Stance as Stance, explain_stance as explain_stance, map_stance as map_stance

__version__: str
