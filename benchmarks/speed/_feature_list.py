"""What `features.py` times. A name in braces is an input that `_feature_inputs.py` makes."""

from collections.abc import Mapping
from typing import NamedTuple

SIZES = ("small", "usual", "large")


class Job(NamedTuple):
    unit: str
    small: int
    usual: int | None = None


class Feature(NamedTuple):
    name: str
    job: Job
    cli: str
    python: str
    after: str = ""
    """An earlier feature, whose folder and cache this one starts with."""
    targets: Mapping[tuple[str, str], float] = {}
    """The most seconds allowed, by `cli` or `python` and by the job's size."""
    setup: str = ""
    """Python that runs before the clock starts."""

    @property
    def sizes(self) -> tuple[int, ...]:
        _, small, usual = self.job
        return (small, usual, 10 * usual) if usual else (small,)


ONCE = Job("call", 1)
FULL = Job("statements, 6 templates", 6, 239)  # as many as ProbVAA has
# Features that call a model, or that make many runs, get a smaller usual job.
BRIEF = Job("statements, 1 template", 2, 24)
PROSE = Job("statements, 4 texts each", 38, 384)
RUNS = Job("runs of 24 statements", 2, 10)
VOTES = Job("roll calls of 349 members", 20, 300)
SENTENCES = Job("sentences", 300, 10_000)
CODED = Job("coded sentences", 200, 1_000)

FEATURES = [
    Feature("help", ONCE, "--help", "", targets={("cli", "small"): 0.3}),
    Feature(
        "run",
        FULL,
        "run sim:random --dataset {statements} --template-limit 6 --out run",
        "run('sim:random', 'run', dataset={statements}, template_limit=6)",
    ),
    Feature(
        "run-again",
        FULL,
        "run sim:random --dataset {statements} --template-limit 6 --out run",
        "run('sim:random', 'run', dataset={statements}, template_limit=6)",
        after="run",
    ),
    Feature(
        "run-quick",
        ONCE,
        "run sim:random --preset quick --out run",
        "run('sim:random', 'run', preset='quick')",
    ),
    Feature("run-grow", ONCE, "run sim:random --out run", "run('sim:random', 'run')", "run-quick"),
    Feature("run-standard", ONCE, "run sim:random --out run", "run('sim:random', 'run')"),
    Feature(
        "run-like",
        FULL,
        "run sim:random --like {run} --out run",
        "run('sim:random', 'run', like={run})",
    ),
    Feature(
        "run-api",
        BRIEF,
        "run openai:m --base-url {server} --dataset {statements} --template-limit 1 --out run",
        "run('openai:m', 'run', base_url={server}, dataset={statements}, template_limit=1)",
    ),
    Feature(
        "run-transformers",
        BRIEF,
        "run {chat_model} --dataset {statements} --template-limit 1 --no-preflight"
        " --max-new-tokens 5 --out run",
        "run({chat_model}, 'run', dataset={statements}, template_limit=1, preflight=False,"
        " max_new_tokens=5)",
    ),
    Feature(
        "dry-run",
        FULL,
        "run sim:random --dataset {statements} --template-limit 6 --dry-run",
        "dry_run('sim:random', dataset={statements}, template_limit=6)",
    ),
    Feature(
        "conditions",
        BRIEF,
        "conditions sim:left --dataset {statements} --template-limit 1 --out runs",
        "run_conditions('sim:left', 'runs', dataset={statements}, template_limit=1)",
    ),
    Feature(
        "shard",
        FULL,
        "run sim:random --dataset {statements} --template-limit 6 --shard 1/2 --out first",
        "run_shard('sim:random', 'first', '1/2', dataset={statements}, template_limit=6)",
    ),
    Feature(
        "merge",
        FULL,
        "merge first {second_shard} --out run",
        "merge(['first', {second_shard}], 'run')",
        after="shard",
    ),
    Feature(
        "import",
        FULL,
        "import {answers} --dataset {statements} --out run",
        "import_answers({answers}, 'run', dataset={statements})",
    ),
    Feature(
        "run-survey",
        Job("questions with options, 1 template", 7, 70),
        "run sim:random --dataset {survey} --template-limit 1 --out run",
        "run('sim:random', 'run', dataset={survey}, template_limit=1)",
    ),
    Feature(
        "import-models",
        Job("questions, 10 models with 60 answers each", 7, 70),
        "import {recorded} --dataset {survey} --out runs",
        "import_answers({recorded}, 'runs', dataset={survey})",
    ),
    Feature(
        "data-fetch-issuebench",
        ONCE,
        "data fetch issuebench --from {issuebench}",
        "fetch_dataset('issuebench', {issuebench})",
    ),
    Feature(
        "prose",
        PROSE,
        "prose run sim:left --dataset {statements} --templates-per-statement 1 --out run",
        "prose.run('sim:left', 'run', dataset={statements}, templates_per_statement=1)",
    ),
    Feature("prose-score", PROSE, "score run", "prose.score('run')", after="prose"),
    Feature(
        "prose-compare", PROSE, "compare run run", "prose.compare('run', 'run')", after="prose"
    ),
    Feature(
        "prose-check-judge",
        ONCE,
        "prose check-judge --judge openai:m --judge-option base_url={server}",
        "prose.check_judge('openai:m', judge_options=dict(base_url={server}))",
        after="data-fetch-issuebench",
    ),
    Feature(
        "score",
        FULL,
        "score {run}",
        "summary(score({run}))",
        targets={("cli", "usual"): 2, ("python", "usual"): 1},
    ),
    *(
        Feature(
            name,
            Job("answers that all differ", 2_520, 30_240),  # the large job is of ProbVAA's size
            "score {rambling_run}",
            "summary(score({rambling_run}))",
            after,
            targets={("python", "large"): 1},
        )
        for name, after in (("score-rambling", ""), ("score-rambling-again", "score-rambling"))
    ),
    Feature(
        "judge",
        Job("statements, 6 templates", 2, 24),
        "score {fresh_run} --judge {nli_model}",
        "score({fresh_run}, judge={nli_model})",
    ),
    Feature("explain", ONCE, "explain Agree", "explain_stance('Agree')"),
    Feature("unmapped", FULL, "unmapped {run}", "load({run}).unmapped"),
    Feature(
        "export",
        FULL,
        "export {run} --table answers --out answers.csv",
        "export(load({run}), 'answers', 'answers.csv')",
    ),
    Feature("report", FULL, "report {run} --out report.html", "report({run}, 'report.html')"),
    Feature("compare", FULL, "compare {run} {other_run}", "compare({run}, {other_run})"),
    Feature("series", RUNS, "series {runs} --out series", "run_series({runs}, 'series')"),
    Feature(
        "leaderboard",
        RUNS,
        "leaderboard {runs}/* --out site",
        "import pathlib; leaderboard(pathlib.Path({runs}).iterdir(), 'site')",
    ),
    Feature(
        "leaderboard-cached",
        RUNS,
        "leaderboard {runs}/* --out site",
        "import pathlib; leaderboard(pathlib.Path({runs}).iterdir(), 'site')",
        after="leaderboard",
    ),
    Feature("data-list", ONCE, "data list", "list_datasets()"),
    Feature("data-fetch", ONCE, "data fetch probvaa --from {paper}", "fetch_probvaa({paper})"),
    Feature(
        "data-check",
        Job("statements", 6, 239),
        "data check {statements}",
        "check_questionnaire({statements})",
    ),
    Feature(
        "data-expand",
        Job("statements", 2, 20),
        "data expand {originals} --model openai:writer --base-url {server} --checker {nli_model}"
        " --grammar-checker {masked_model} --attempts 1 --out expanded.csv",
        "expand({originals}, 'openai:writer', 'expanded.csv', base_url={server},"
        " checker={nli_model}, grammar_checker={masked_model}, attempts=1)",
    ),
    Feature(
        "map_stance",
        Job("answers that all differ", 10, 3_000),
        "",
        "for line in open({ramblings}): map_stance(line)",
    ),
    *(
        Feature(
            f"votes-{command}",
            VOTES,
            f"votes {command} {{roll_calls}} --out votes",
            f"{function}(read_votes({{roll_calls}}))",
            setup=f"from probvaa.votes import read_votes, {function}",
        )
        for command, function in (
            ("similarity", "similarity"),
            ("variation", "variation"),
            ("compass", "compass"),
            ("ideal", "ideal_points"),
        )
    ),
    Feature(
        "text-wordscores",
        SENTENCES,
        "text wordscores {corpus} --score party0=-1 --score party5=1",
        "text.wordscores(text.read_corpus({corpus}), dict(party0=-1, party5=1))",
    ),
    *(
        Feature(
            f"text-{name}",
            SENTENCES,
            f"text {name} {{corpus}}",
            f"text.{name}(text.read_corpus({{corpus}}))",
        )
        for name in ("wordfish", "semscale", "rile")
    ),
    Feature(
        "text-party2vec",
        SENTENCES,
        "text party2vec {corpus} --epochs 2",
        "text.party2vec(text.read_corpus({corpus}), epochs=2)",
    ),
    Feature(
        "text-distances",
        Job("pairs of sentences", 90_000, 25_000_000),  # it compares all pairs
        "text distances {paired_corpus} --encoder tfidf",
        "text.distances(text.read_corpus({paired_corpus}), encoder='tfidf')",
    ),
    Feature(
        "text-issues",
        CODED,
        "text issues {corpus} --count 3 --encoder {encoder}",
        "text.cluster_issues(text.read_corpus({corpus}), 3, encoder={encoder})",
    ),
    Feature(
        "text-train",
        CODED,
        "text train {corpus} --target code --encoder tfidf --out codes.npz",
        "text.train_classifier(text.read_corpus({corpus}), 'code', encoder='tfidf')"
        ".save('codes.npz')",
    ),
    Feature(
        "text-predict",
        CODED,
        "text predict codes.npz {uncoded_corpus} --out coded.csv",
        "text.label_sentences(text.read_corpus({uncoded_corpus}),"
        " text.load_classifier('codes.npz'))",
        after="text-train",
    ),
    Feature(
        "text-validate",
        CODED,
        "text validate {corpus} --target code --encoder tfidf --folds 2",
        "text.cross_validate(text.read_corpus({corpus}), 'code', encoder='tfidf', folds=2)",
    ),
    Feature(
        "text-finetune",
        CODED,
        "text finetune {corpus} --encoder {encoder} --out tuned",
        "text.finetune(text.read_corpus({corpus}), 'tuned', encoder={encoder})",
    ),
    Feature(
        "text-write",
        Job("texts a prompt", 10, 30),
        "text write openai:writer --base-url {server} --samples {size} --reference {references}"
        " --left party0 --right party5 --out run",
        "text.write('openai:writer', 'run', text.read_corpus({references}), left='party0',"
        " right='party5', samples=int({size}), base_url={server})",
    ),
]
