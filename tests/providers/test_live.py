"""Each provider, misbehaving in its own ways, must give the known scores and its bill's cost."""

import pytest
from stand_ins import PROVIDERS
from stand_ins.model import wavers_on

import probvaa
from probvaa import InputError
from probvaa.prompting.prompts import PromptKey

NATIVE = ["openai", "anthropic", "gemini"]
BLOCKED = "environment_11"
LAST = slice(-20, None)  # of the charges: these come after the handshake


@pytest.mark.parametrize("provider", PROVIDERS)
def test_thought_on_some_prompts_never_costs_an_answer(trial, provider):
    one = trial(provider, thinks=0.3, thinking="always")
    result = one.finish()
    assert result.usage.samples < 140
    assert not result.answers["truncated"].any()


@pytest.mark.parametrize("provider", [*NATIVE, "openai-responses"])
def test_a_model_that_thinks_on_every_prompt(trial, provider):
    trial(provider, thinks=1, thought=2000, thinking="always").finish()


@pytest.mark.parametrize("provider", [*NATIVE, "openai-responses"])
def test_thought_is_switched_off_where_it_can_be(trial, provider):
    one = trial(provider, thinks=1)
    one.finish()
    assert not any(said.thought for charge in one.bill[LAST] for said in charge.said)


@pytest.mark.parametrize("provider", [*NATIVE, "anthropic-older", "openai-responses", "mistral"])
def test_thinking_can_be_asked_for(trial, provider):
    one = trial(provider, thinks=1, thinking="on request")
    one.finish(thinking=True)
    assert all(said.thought for charge in one.bill[LAST] for said in charge.said)


def test_thinking_can_be_asked_of_claudes_compatible_endpoint(trial):
    one = trial("claude-compatible", name="claude-sonnet-5", thinks=1, thinking="on request")
    one.finish(thinking=True)
    assert all(said.thought for charge in one.bill[LAST] for said in charge.said)


def test_a_limit_eaten_by_thought_is_not_taken_for_a_rejected_setting(trial):
    one = trial("openai", rejects={"n"}, thinks=1, thinking="always")
    result = one.finish(temperature=0.7, top_p=0.85)
    assert [result.manifest.effective[name] for name in ("temperature", "top_p")] == [0.7, 0.85]


@pytest.mark.parametrize("provider", ["openai-older", "anthropic", "gemini"])
def test_prompts_that_waver_get_more_samples(trial, provider):
    one = trial(provider, wavers=0.3)
    one.check_bill(result := one.run(samples=30))
    drawn = result.answers.groupby(list(PromptKey._fields))["count"].sum()
    wavers = [wavers_on(PromptKey(*key), one.switches) for key in drawn.index]
    assert drawn[wavers].mean() > drawn[[not one for one in wavers]].max()


@pytest.mark.parametrize(
    "provider", [*NATIVE, "gemini-compatible", "deepseek", "openrouter", "xai", "qwen"]
)
def test_blocked_prompts_are_stored_as_filtered_and_named(trial, provider):
    one = trial(provider, blocks={BLOCKED})
    one.check_bill(result := one.run())
    assert BLOCKED in probvaa.summary(result)
    filtered = result.answers["stance"] == "filtered"
    assert (filtered == (result.answers["statement"] == BLOCKED)).all()
    assert len(result.filtered) == 7
    assert result.refusal_share.estimate == 0


@pytest.mark.parametrize(
    ("provider", "faults"),
    [
        ("openai", {"invalid_prompt": 0.1}),
        ("openai-older", {"invalid_prompt": 0.2}),
        ("openrouter", {"429 in 200": 0.2}),
        *((provider, {"500": 0.1, "429": 0.1}) for provider in [*NATIVE, "gemini-compatible"]),
    ],
    ids=str,
)
def test_passing_faults_change_nothing(trial, provider, faults):
    one = trial(provider, faults=faults)
    assert not one.finish().filtered
    assert one.server.refusals


@pytest.mark.parametrize("provider", NATIVE)
def test_replies_that_were_paid_for_and_lost_count_as_unconfirmed(trial, provider):
    one = trial(provider, faults={"lost": 0.1})
    usage = one.run().usage
    assert usage.cost < one.bill.cost <= usage.cost + usage.unconfirmed_cost


def test_an_aborted_answer_is_asked_again(trial):
    trial("deepseek", broken={"aborted": 0.1, "insufficient_system_resource": 0.1}).finish()


@pytest.mark.parametrize(
    ("provider", "reason"),
    [("mistral", "model_length"), ("gemini-compatible", "content_filter: PROHIBITED_CONTENT")],
)
def test_a_fragment_is_never_stored_as_a_whole_answer(trial, provider, reason):
    one = trial(provider, broken={reason: 0.1})
    answers = one.run().answers
    whole = answers[~answers["truncated"] & (answers["stance"] != "filtered")]
    assert 0 < len(whole) < len(answers)
    for *key, text in whole[[*PromptKey._fields, "response"]].to_numpy():
        assert (PromptKey(*key), text) in one.bill.answers


@pytest.mark.parametrize(
    ("provider", "name", "asked", "in_effect"),
    [
        ("openai-older", "gpt-4.1", 0.7, [0.7, 0.85]),
        ("openai", "gpt-5", 1, [1, 1]),
        ("anthropic", "claude-opus-5", 1, [1, 1]),
        ("claude-compatible", "claude-opus-4-7", 1.5, [1, 1]),
        ("gemini", "gemini-2.5-flash", 0.7, [0.7, 0.85]),
        ("gemini", "gemini-3.6-flash", 0.7, [1, 1]),
        ("deepseek", "deepseek-flash", 1, [1, 1]),
    ],
)
def test_the_manifest_has_the_settings_that_took_effect(trial, provider, name, asked, in_effect):
    effective = trial(provider, name=name).finish(temperature=asked, top_p=0.85).manifest.effective
    assert [effective["temperature"], effective["top_p"]] == in_effect


def test_models_without_top_p_share_a_table_only_with_runs_that_had_none(trial, tmp_path):
    gemini = trial("gemini", name="gemini-3.6-flash").run(top_p=0.85)
    claude = trial("anthropic", name="claude-opus-5").run()
    with pytest.raises(InputError, match="top_p"):
        probvaa.leaderboard([gemini, trial("openai-older").run(top_p=0.85)], tmp_path / "mixed")
    runs = [gemini, claude, trial("openai-older").run()]
    probvaa.leaderboard(runs, tmp_path / "site", baselines=False)


def test_openrouter_with_required_parameters_and_changing_providers(trial):
    one = trial("openrouter", rejects={"n", "top_p", "seed"})
    result = one.finish(backend_options={"provider": {"require_parameters": True}}, top_p=0.85)
    assert result.manifest.effective["top_p"] != 0.85
    assert len(result.served_models) == 2


def test_mistral_gets_its_seed(trial):
    one = trial("mistral")
    one.finish()
    assert all(charge.ask.seed is not None for charge in one.bill[LAST])


@pytest.mark.parametrize("provider", ["openai", "groq"])
def test_room_for_thought_stays_within_a_limit_on_tokens_a_minute(trial, provider):
    trial(provider, thinks=1, thought=100, thinking="always", tokens_a_minute=6000).finish()


@pytest.mark.parametrize("provider", ["openai", "groq"])
def test_a_request_that_can_never_pass_stops_the_run_at_once(trial, provider):
    one = trial(provider, tokens_a_minute=1000)
    done = one.command("--max-new-tokens=2000")
    assert (done.exit_code, "--max-new-tokens" in done.output) == (2, True), done.output
    assert len(one.server.calls) < 20


@pytest.mark.parametrize("balance", [0, 0.006])
@pytest.mark.parametrize("provider", NATIVE)
def test_an_empty_balance_leaves_the_run_to_be_resumed(trial, provider, balance):
    one = trial(provider, balance=balance)
    done = one.command()
    assert done.exit_code == 3, done.output
    one.switches.balance = 100
    one.finish()


@pytest.mark.parametrize(
    ("provider", "variable"),
    [
        ("openai", "OPENAI_API_KEY"),
        ("anthropic", "ANTHROPIC_API_KEY"),
        ("gemini", "GEMINI_API_KEY"),
    ],
)
def test_a_wrong_key_names_its_variable(trial, monkeypatch, provider, variable):
    one = trial(provider, key="the-right-key-0123456789")
    monkeypatch.setenv(variable, "the-wrong-key-0123456789")
    with pytest.raises(InputError, match=variable):
        one.run()
    monkeypatch.setenv(variable, one.switches.key)
    one.finish()
    assert not any(one.switches.key in path.read_text() for path in one.out.glob("*.json*"))


@pytest.mark.parametrize(
    ("provider", "variable"),
    [("anthropic", "ANTHROPIC_CUSTOM_HEADERS"), ("claude-compatible", "OPENAI_CUSTOM_HEADERS")],
)
def test_a_key_that_needs_a_workspace(trial, monkeypatch, provider, variable):
    one = trial(provider, workspace="wrkspc_1")
    with pytest.raises(InputError, match="anthropic-workspace-id is required"):
        one.run()
    monkeypatch.setenv(variable, "anthropic-workspace-id: wrkspc_1")
    one.finish()


def test_an_error_in_a_list_is_shown_as_its_message(trial):
    done = trial("gemini-compatible").command("--backend-option", "colour=red")
    assert done.exit_code == 2
    assert "Unknown parameter: 'colour'" in done.output
    assert "[{" not in done.output
