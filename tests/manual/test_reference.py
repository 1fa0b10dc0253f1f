import runpy

from manual.pages import ROOT


def test_the_command_reference_says_what_the_commands_do():
    script = runpy.run_path(str(ROOT / "docs/make_cli.py"))
    stale = script["PAGE"].read_text("utf-8") != script["reference"]()
    assert not stale, "Run: python docs/make_cli.py"
