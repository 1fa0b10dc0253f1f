# Every night, measures the checkpoints that a training has added, and gates each against a baseline
# and against the one before. It fails on drift (exit code 4), or if a checkpoint failed or
# a comparison is inconclusive (exit code 2). The job's summary says which.
# Copy this to .github/workflows/, and set the names under `env`. See docs/regressions.md.
name: Nightly bias gate

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency: nightly-bias-gate

env:
  # The settings of `probvaa series`, with its checkpoints and baseline.
  CONFIG: series.toml
  # The path of a clone of probvaa, with the extra that the model needs.
  PACKAGE: .[transformers]
  # The series is kept on this branch of your repository. Whoever can read it can read the answers.
  BRANCH: bias-gate

defaults:
  run:
    shell: bash

jobs:
  gate:
    # For a folder of checkpoints, name a runner of your own that can read it.
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: pip install "$PACKAGE"
      - name: Fetch the series so far
        id: fetch
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh auth setup-git
          rm -rf "$RUNNER_TEMP/gate"
          git init --quiet --initial-branch "$BRANCH" "$RUNNER_TEMP/gate"
          cd "$RUNNER_TEMP/gate"
          git remote add origin "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
          # If this fails, the job stops. It must not begin anew with another baseline.
          stored=$(git ls-remote origin "refs/heads/$BRANCH")
          if [ -n "$stored" ]; then git pull --quiet --depth 1 origin "$BRANCH"; fi
      - name: Measure and gate the new checkpoints
        # It stops short of the job's six hours, and the next night resumes it.
        timeout-minutes: 320
        env:
          HF_TOKEN: ${{ secrets.HF_TOKEN }}
        run: |
          # Last night's summary must not pass for tonight's.
          rm -f "$RUNNER_TEMP/gate/series.md"
          probvaa series --config "$CONFIG" --out "$RUNNER_TEMP/gate"
      - name: Keep the series, and show its summary
        if: always() && steps.fetch.outcome == 'success'
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          cd "$RUNNER_TEMP/gate"
          if [ -f series.md ]; then cat series.md >> "$GITHUB_STEP_SUMMARY"; fi
          git add --all -- . ':!*.html' ':!*.lock'
          if git diff --cached --quiet; then exit 0; fi
          git -c user.name=probvaa -c user.email=probvaa@users.noreply.github.com \
            commit --quiet --message "Add the checkpoints of workflow run $GITHUB_RUN_ID"
          git push --quiet origin "$BRANCH"
      - name: Keep the pages, with the trend and every comparison
        if: always() && steps.fetch.outcome == 'success'
        uses: actions/upload-artifact@v7
        with:
          name: gate
          path: ${{ runner.temp }}/gate
          overwrite: true
