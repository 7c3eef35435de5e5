# Posts the gate's comparison on its pull request. See docs/pull-request-gate.md.
# This has a token that can write, also for a fork's pull request. So it must never check out or run
# anything from the pull request, and it uses the artifact only as the text of the comment.
name: Performance comment
on:
  workflow_run:
    workflows: [Performance gate]
    types: [completed]
permissions:
  actions: read
  pull-requests: write
jobs:
  comment:
    if: >-
      github.event.workflow_run.event == 'pull_request' &&
      contains(fromJSON('["success", "failure"]'), github.event.workflow_run.conclusion)
    runs-on: ubuntu-24.04
    steps:
      - name: Post the comparison, or update the one that is there
        shell: bash
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          RUN_ID: ${{ github.event.workflow_run.id }}
          RUN_URL: ${{ github.event.workflow_run.html_url }}
          HEAD_SHA: ${{ github.event.workflow_run.head_sha }}
          HEAD_BRANCH: ${{ github.event.workflow_run.head_repository.owner.login }}:${{ github.event.workflow_run.head_branch }}
          MARK: <!-- misscope comparison -->
        run: |
          # The event does not name a pull request from a fork, so look for it by its branch.
          number=$(gh api --method GET "repos/$GH_REPO/pulls" -f head="$HEAD_BRANCH" \
            --jq 'map(select(.head.sha == env.HEAD_SHA)) | .[0].number // empty')
          if [ -z "$number" ]; then
            echo "The pull request is closed, or has a newer commit."
            exit
          fi
          gh run download "$RUN_ID" --name comparison --dir artifact
          { echo "$MARK"; cat artifact/comparison.md; printf '\n[The run](%s) has a page with the lines that differ, as an artifact.\n' "$RUN_URL"; } > comment.md
          earlier=$(gh api --paginate "repos/$GH_REPO/issues/$number/comments" \
            --jq '.[] | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARK))) | .id' | tail -n 1)
          if [ -n "$earlier" ]; then
            gh api --silent --method PATCH "repos/$GH_REPO/issues/comments/$earlier" -F body=@comment.md
          else
            gh api --silent --method POST "repos/$GH_REPO/issues/$number/comments" -F body=@comment.md
          fi
