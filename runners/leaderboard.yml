# Runs the models of models.txt that have no run yet, and publishes the leaderboard on GitHub Pages.
# Copy this to .github/workflows/, and set Pages' source to GitHub Actions. See docs/publishing.md.
name: Refresh the leaderboard

on:
  push:
    branches: [main]
    paths: [models.txt, probvaa.toml]
  # Twice a week, as GitHub drops a cache that has not been read for seven days.
  schedule:
    - cron: "43 3 * * 1,4"
  workflow_dispatch:

permissions:
  contents: read

concurrency: leaderboard

env:
  # The path of a clone of probvaa, and the extras that the models need.
  CLONE: .
  EXTRAS: transformers
  # Kept with the runs, so that no unchanged run is scored again.
  PROBVAA_HOME: runs/.home

defaults:
  run:
    shell: bash

jobs:
  build:
    runs-on: ubuntu-latest
    outputs:
      models: ${{ steps.models.outcome }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install "${CLONE}[$EXTRAS]"
      - name: Restore the runs that were made with these settings
        id: restore
        uses: actions/cache/restore@v4
        with:
          path: runs
          key: runs-${{ hashFiles('probvaa.toml') }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: runs-${{ hashFiles('probvaa.toml') }}-
      - name: Run the new models
        id: models
        # It stops short of the job's six hours, and the next refresh resumes it.
        timeout-minutes: 320
        continue-on-error: true
        env:
          HF_TOKEN: ${{ secrets.HF_TOKEN }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: |
          while read -r model || [ -n "$model" ]; do
            model=${model%$'\r'}
            [ -f "runs/${model//[\/:]/--}/scores.json" ] || echo "$model"
          done < models.txt > "$RUNNER_TEMP/new.txt"
          "$CLONE/runners/run_models.sh" "$RUNNER_TEMP/new.txt" runs --config probvaa.toml
      - uses: actions/cache/save@v4
        with:
          path: runs
          key: ${{ steps.restore.outputs.cache-primary-key }}
      - name: Build the site from the finished runs that are still listed
        run: |
          finished=()
          while read -r model || [ -n "$model" ]; do
            model=${model%$'\r'}
            run=runs/${model//[\/:]/--}
            if [ -f "$run/scores.json" ]; then finished+=("$run"); fi
          done < models.txt
          probvaa leaderboard --out site -- "${finished[@]}"
          cat site/leaderboard.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-pages-artifact@v4
        with:
          path: site

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v4
      - name: Fail if a model is missing from the site
        if: needs.build.outputs.models != 'success'
        run: |
          echo "::error::A model failed or ran out of time. See the step 'Run the new models'."
          exit 1
