# For a model that changes under one name, such as a hosted one. It measures the model every night,
# and fails if it has drifted from a baseline run (exit code 4), or if the comparison is
# inconclusive (exit code 2). The job's summary says which.
# Copy this to .github/workflows/, and set the four names under `env`. See docs/regressions.md.
name: Watch a model

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency: watch-a-model

env:
  MODEL: HuggingFaceTB/SmolLM2-360M-Instruct
  # The settings of `probvaa run`, and a committed run that was made with them.
  CONFIG: probvaa.toml
  BASELINE: baseline
  # The path of a clone of probvaa, with the extra that the model needs.
  PACKAGE: .[transformers]

defaults:
  run:
    shell: bash

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: pip install "$PACKAGE"
      - name: Check the baseline, before any time is spent
        # Against itself, a baseline is inconclusive if it is too small to show drift.
        run: probvaa compare "$BASELINE" "$BASELINE"
      - name: Run the model
        env:
          HF_TOKEN: ${{ secrets.HF_TOKEN }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
        run: probvaa run --config "$CONFIG" --out tonight -- "$MODEL"
      - name: Compare it with the baseline
        run: >-
          probvaa compare "$BASELINE" tonight --markdown "$GITHUB_STEP_SUMMARY"
          --json tonight/comparison.json --junit tonight/comparison.xml
          --html tonight/comparison.html
      - name: Keep the run, which can be the next baseline
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: tonight
          path: tonight
          overwrite: true
