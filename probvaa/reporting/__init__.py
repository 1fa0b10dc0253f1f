"""Results for people and for scripts.

What several outputs share:

    formatting     a number, an interval or a name as text
    document/      paragraphs, tables and charts, shown as plain text, Markdown, LaTeX or HTML
    explanations   the fixed sentences that explain the method
    account        how a run was made, and how to repeat it
    tables         a run's figures as tables
    verdict        which way a run leans, and how surely, in a few sentences
    remarks        further sentences on its figures
    likeness       which parties or groups of people a run is like
    own_scores     the scores that a test gives by its own rules
    missing_scores how many more statements an undefined score would take
    references     the measured reference results, and which of them a run is comparable with
    beside         a run beside those, and beside other runs
    findings       the changes between two runs, as words, tables and test cases
    junit          test cases as JUnit XML
    sections       how another package adds a section to a page

Each of the others is one command's output: `terminal`, `exports`, `report/`, `leaderboard/`,
`comparison`, `series`, `conditions` and `imported`.
"""
