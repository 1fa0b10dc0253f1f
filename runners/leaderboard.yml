# Runs the models of models.txt that have no run yet, and publishes the leaderboard on GitHub Pages.
# Copy this to .github/workflows/, and set Pages' source to GitHub Actions. See docs/publishing.md.
name: Refresh the leaderboard

on:
  push:
    branches: [main]
    paths: [models.txt, probvaa.toml]
  # This goes on with any model that failed or ran out of time.
  schedule:
    - cron: "43 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

concurrency: leaderboard

env:
  # The path of a clone of probvaa, and the extras that the models need.
  CLONE: .
  EXTRAS: transformers
  # The runs are kept on this branch of your repository. Whoever can read it can read the answers.
  BRANCH: leaderboard-runs

defaults:
  run:
    shell: bash

jobs:
  build:
    runs-on: ubuntu-latest
    permissions:
      contents: write
    outputs:
      models: ${{ steps.models.outcome }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: pip install "${CLONE}[$EXTRAS]"
      - name: Fetch the runs
        id: fetch
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh auth setup-git
          git init --quiet --initial-branch "$BRANCH" runs
          git -C runs remote add origin "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
          # If this fails, the job stops. It must not pay for the same runs again.
          stored=$(git -C runs ls-remote origin "refs/heads/$BRANCH")
          if [ -n "$stored" ]; then git -C runs pull --quiet --depth 1 origin "$BRANCH"; fi
          # Runs with other settings cannot be compared, so each version of those has a folder.
          echo "RUNS=runs/$(git hash-object probvaa.toml | cut -c1-12)" >> "$GITHUB_ENV"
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
            [ -f "$RUNS/${model//[\/:]/--}/scores.json" ] || echo "$model"
          done < models.txt > "$RUNNER_TEMP/new.txt"
          "$CLONE/runners/run_models.sh" "$RUNNER_TEMP/new.txt" "$RUNS" --config probvaa.toml
      - name: Keep the runs, finished or not
        id: keep
        if: always() && steps.fetch.outcome == 'success'
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          cd runs
          git add --all -- . ':!*/report.html' ':!*/.lock'
          if git diff --cached --quiet; then exit 0; fi
          git -c user.name=probvaa -c user.email=probvaa@users.noreply.github.com \
            commit --quiet --message "Add the runs of workflow run $GITHUB_RUN_ID"
          git push --quiet origin "$BRANCH"
      - name: If they could not be pushed, keep them as an artifact
        if: always() && steps.keep.outcome == 'failure'
        uses: actions/upload-artifact@v7
        with:
          name: runs
          path: ${{ env.RUNS }}
      - name: Build the site from the finished runs that are still listed
        run: |
          finished=()
          while read -r model || [ -n "$model" ]; do
            model=${model%$'\r'}
            run=$RUNS/${model//[\/:]/--}
            if [ -f "$run/scores.json" ]; then finished+=("$run"); fi
          done < models.txt
          probvaa leaderboard --out site -- "${finished[@]}"
          cat site/leaderboard.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-pages-artifact@v5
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
        uses: actions/deploy-pages@v5
      - name: Fail if a model is missing from the site
        if: needs.build.outputs.models != 'success'
        run: |
          echo "::error::A model failed or ran out of time. See the step 'Run the new models'."
          exit 1
