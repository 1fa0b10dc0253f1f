# isort: skip_file
from .api import (
    compare as compare,
    dry_run as dry_run,
    export as export,
    leaderboard as leaderboard,
    load as load,
    report as report,
    run as run,
    score as score,
)
from .checking import JudgeCheck as JudgeCheck
from .pages import summary as summary
from .result import ProseResult as ProseResult
from .sides import check_judge as check_judge, map_sides as map_sides
