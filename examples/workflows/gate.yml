# Fails a pull request that makes a benchmark slower. See docs/pull-request-gate.md.
# It needs no secret, variable or permission to write, so it works for pull requests from forks.
name: Performance gate
on: pull_request
permissions:
  contents: read
jobs:
  compare:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2 # the merge that GitHub made, and the tip of the target branch
          persist-credentials: false
      - uses: actions/checkout@v4
        with:
          repository: OWNER/misscope # Change this to a public copy of misscope.
          path: .misscope
          persist-credentials: false
      - name: Build misscope
        run: make -C .misscope && echo "$PWD/.misscope/build" >> "$GITHUB_PATH"
      - name: Compare with the target branch
        run: misscope compare HEAD^ --markdown --html comparison.html > comparison.md
      - name: Show the comparison
        if: ${{ !cancelled() }}
        run: |
          test -s comparison.md || echo "### No comparison was made; see the job's log" > comparison.md
          cat comparison.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: comparison
          path: comparison.*
          overwrite: true
