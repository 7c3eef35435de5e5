# Measures each new commit, and fails after a regression. See docs/nightly-job.md.
name: Nightly benchmarks
on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
permissions:
  contents: read
  actions: read
concurrency: misscope-history
jobs:
  bench:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: OWNER/misscope@v0.2.0 # Name the repository that you have misscope from.
        with:
          compare: false
      - uses: actions/cache/restore@v4
        with:
          path: misscope.db
          key: misscope-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: misscope-
      - name: Take the history from an earlier night if the cache has lost it
        if: hashFiles('misscope.db') == ''
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          runs=$(gh run list --workflow "$GITHUB_WORKFLOW" --event schedule --status completed --json databaseId --jq '.[].databaseId')
          for run in $runs; do
            gh run download "$run" --name history --dir "$RUNNER_TEMP/$run" &&
              mv "$RUNNER_TEMP/$run/misscope.db" . && break
          done || echo "No earlier night has left a history."
      - name: Count the new commits
        if: hashFiles('misscope.db') != ''
        run: |
          new=$(sqlite3 misscope.db "SELECT '^' || hash FROM commits" | git rev-list --first-parent --count --ignore-missing --stdin HEAD)
          echo "TO_MEASURE=$((new + 50))" >> "$GITHUB_ENV"
          echo "TO_CHECK=$((new + 10))" >> "$GITHUB_ENV"
      - name: Measure the new commits
        run: misscope bench --revisions "$(git rev-list --first-parent -"${TO_MEASURE:-50}" HEAD | tail -1)..HEAD"
      - uses: actions/cache/save@v4
        if: always()
        with:
          path: misscope.db
          key: misscope-${{ github.run_id }}-${{ github.run_attempt }}
      - name: Draw the trends
        if: always()
        run: misscope history show --html history.html
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: history
          path: |
            misscope.db
            history.html
      - name: Look for regressions
        if: always()
        run: misscope history changes --last "${TO_CHECK:-50}" --check
