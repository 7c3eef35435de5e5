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
      - uses: OWNER/misscope@v0.2.0 # Name the repository that you have misscope from.
