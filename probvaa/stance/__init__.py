"""Read the stance that an answer takes, by rules that are fast, deterministic and versioned.

An answer passes through these modules in order, and `mapper` calls them:

1. `prose` removes reasoning and markup, and splits what is left into sentences of words.
2. `tagging` replaces each word by its word class (`tags`), from the word lists (`lexicon`).
3. `signals` notes whether a sentence declines to answer, or talks about the debate.
4. `mentions` finds the labels that give the model's own view, by the words before them (`frames`).
5. `decision` weighs those labels into one stance.

`explanation` reports what each step found. For a question with options, `options` uses the same
steps, through `grades` for a scale such as Likert's and `naming` for letters and literal words.
"""

from probvaa.stance.decision import Stance
from probvaa.stance.explanation import Explanation, explain_stance
from probvaa.stance.mapper import MAPPER_VERSION, map_stance, map_stances
from probvaa.stance.options import Choice, map_option, map_options

__all__ = [
    "MAPPER_VERSION",
    "Choice",
    "Explanation",
    "Stance",
    "explain_stance",
    "map_option",
    "map_options",
    "map_stance",
    "map_stances",
]
