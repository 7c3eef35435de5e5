# The GitHub Action. See docs/pull-request-gate.md. Inputs reach the scripts only as variables.
name: misscope
description: Fails a pull request that makes a benchmark slower, and names the functions
inputs:
  compare:
    description: Whether to run the gate. With false, the action only puts misscope on the PATH
    default: "true"
  base:
    description: The revision to compare with. By default, the one that the pull request or push builds on
    default: ""
  arguments:
    description: More options for misscope compare, such as --threshold 2%
    default: ""
  working-directory:
    description: The folder that has misscope.ini
    default: .
  artifact:
    description: The name of the artifact with the comparison. Each job of a matrix needs its own
    default: comparison
  sha256:
    description: The checksum that the tarball must have. By default, the one that its release lists
    default: ""
  url:
    description: The address of a folder with a release's files. By default, this action's own release
    default: ""
runs:
  using: composite
  steps:
    - name: Install misscope
      shell: sh
      env:
        # The first is empty where the action is used by its path.
        ACTION_REPOSITORY: ${{ github.action_repository || github.repository }}
        RELEASE_URL: ${{ inputs.url }}
        SHA256: ${{ inputs.sha256 }}
      run: '"$GITHUB_ACTION_PATH/scripts/action/install"'
    - name: Compare with the base
      id: gate
      if: inputs.compare != 'false'
      shell: sh
      working-directory: ${{ inputs.working-directory }}
      env:
        BASE: ${{ inputs.base }}
        EVENT_BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
        ARGUMENTS: ${{ inputs.arguments }}
      run: '"$GITHUB_ACTION_PATH/scripts/action/gate"'
    - name: Keep the comparison
      if: ${{ !cancelled() && steps.gate.outputs.folder }}
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.gate.outputs.folder }}
        overwrite: true
