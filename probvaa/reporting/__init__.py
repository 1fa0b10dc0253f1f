"""Results for people and for scripts.

From the bottom up:

    text.py        a figure, an interval or a name as text
    document/      paragraphs, tables and figures, shown as plain text, Markdown, LaTeX or HTML
    run/           what every format says of one run: its tables, verdict and provenance
    compass.py     where a model stands among parties, in words

Then there is one module or package for each thing that a command puts out: `terminal`,
`scores_json`, `exports`, `plan`, `report`, `leaderboard`, `comparison`, `series`, `conditions`,
and for positions from votes and texts `positions`, `votes`, `prose` and `written`.
"""
