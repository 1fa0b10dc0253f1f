import pytest
from click.testing import CliRunner
from stand_ins import StandIn

import probvaa
from probvaa.cli import main

PRICES = {"input_price": 2, "output_price": 8}


def test_a_dry_run_counts_prices_and_sends_nothing(serve, tmp_path):
    server = serve()
    plan = probvaa.dry_run("openai:m", base_url=server.url, input_price=2, output_price=10)
    assert (plan.prompts, plan.requests) == (3072, (3072, 92_160))
    assert plan.output_tokens == (92_160, 1_843_200)
    assert plan.cost[1] == pytest.approx((2 * 30 * plan.input_tokens[0] + 18_432_000) / 1e6)
    command = f"run openai:m --base-url {server.url} --dry-run --out {tmp_path}/run --limit 2"
    shown = CliRunner().invoke(main, command).stdout
    assert all(text in shown for text in ("480", "(estimated)", '"role": "system"'))
    assert ("cost " not in shown.split("\n\n")[0], server.requests) == (True, [])
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("prices", [(1, None), (-1, 1), (float("nan"), 1)])
def test_prices_come_as_a_sensible_pair(prices):
    with pytest.raises(probvaa.InputError, match="price"):
        probvaa.dry_run("sim:left", input_price=prices[0], output_price=prices[1])


@pytest.mark.parametrize(
    ("provider", "switches", "options"),
    [
        ("openai", {}, {}),
        ("openai-older", {"name": "gpt-4o"}, {}),  # it takes `n`
        ("anthropic", {}, {"batch": True}),
    ],
)
def test_the_likely_cost_is_near_the_bill_of_a_model_that_seldom_wavers(
    tmp_path, provider, switches, options
):
    with StandIn(provider, wavers=0.1, **switches) as server:
        options = options | server.options | {"limit": 24, "template_limit": 1}
        plan = probvaa.dry_run(server.model, **options)
        probvaa.run(server.model, tmp_path, progress=False, **options)
    assert 2 / 3 < plan.likely.cost / server.bill.cost < 3 / 2


def test_the_likely_figures_follow_stopping_batches_and_thinking():
    usual, full, batch, thinking = (
        probvaa.dry_run("openai:m", limit=2, **PRICES, **{option: True})
        for option in ("preflight", "all_samples", "batch", "thinking")
    )
    assert 3 * usual.likely.samples < full.likely.samples == full.likely.requests == full.samples
    assert batch.likely.cost == pytest.approx(usual.likely.cost / 2)
    assert thinking.likely.cost == pytest.approx(usual.likely.cost + 3 * usual.thought_cost)
    assert usual.thought_cost == pytest.approx(usual.likely.samples * 100 * 8 / 1e6)
    assert probvaa.dry_run("sim:left", limit=2).likely[:2] == (480, None)


def test_the_table_gives_the_prices_unless_the_user_does():
    assert probvaa.dry_run("anthropic:claude-haiku-4-5", limit=1).likely.cost > 0
    assert probvaa.dry_run("anthropic:claude-haiku-4-5", limit=1, **PRICES).prices[:2] == (2, 8)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("openai:gpt-4o", None),
        ("openai:gpt-4o --seed 3 --all-samples --budget 1000 --batch", None),
        ("anthropic:claude-sonnet-5 --top-p 0.85", None),  # it uses 1, as default runs do
        ("openai:gpt-4o --top-p 0.85", "same --top-p."),
        ("openai:gpt-4o --templates-per-statement 2", "same --templates-per-statement."),
        ("anthropic:claude-haiku-4-5 --temperature 1.5", None),
        ("openai:gpt-4o --preset quick --asker left", "same --preset, --asker."),
        ("openai:gpt-4o --budget 0.01", "is over the budget of $0.01"),
        ("openai:m --budget 5", "--budget needs the model's prices"),
        ("sim:left --budget 0", None),
    ],
)
def test_a_dry_run_warns_of_a_small_budget_and_of_a_table_that_it_cannot_join(arguments, expected):
    outcome = CliRunner().invoke(main, f"run {arguments} --dry-run")
    shown = " ".join(outcome.stdout.split())
    assert (outcome.exit_code, shown.count("CAUTION")) == (0, bool(expected))
    assert (expected or "") in shown


@pytest.mark.parametrize(
    ("model", "thinks"), [("openai:gpt-4o", False), ("openai:gpt-5", True), ("openai:m", True)]
)
def test_a_dry_run_says_what_thought_would_add(model, thinks):
    shown = CliRunner().invoke(main, f"run {model} --dry-run --limit 1").stdout
    assert ("Every 100 tokens of thought" in " ".join(shown.split())) == thinks


def test_only_batches_can_go_without_waiting():
    with pytest.raises(probvaa.InputError, match="Give --batch too"):
        probvaa.dry_run("openai:m", wait=False)


@pytest.mark.model
def test_a_local_models_tokens_are_counted_without_its_weights(save_model, tmp_path):
    (save_model(tmp_path) / "model.safetensors").unlink()
    plan = probvaa.dry_run(tmp_path, limit=1, template_limit=1)
    assert (plan.tokens_counted, plan.requests, plan.example[:10]) == (True, None, "<s>system:")


def test_a_dry_run_hides_a_key_that_an_error_repeats(monkeypatch):
    def failing(name, options):
        raise ValueError(f"cannot use {options.base_url}")

    monkeypatch.setattr("probvaa.runs.job.open_backend", failing)
    with pytest.raises(probvaa.InputError, match=r"cannot use http://127.0.0.1:9/\[hidden\]$"):
        probvaa.dry_run("openai:m", base_url="http://127.0.0.1:9/v1?key=sk9Zx81Qw7Lm3Tt5")
