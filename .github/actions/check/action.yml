name: mcpfw check
description: Lint, test and diff an mcpfw policy. Annotates the pull request and writes the job summary.

inputs:
  directory:
    description: The policy directory, from the repository's root.
    default: .
  base:
    description: The commit to compare with. "auto" is the one that a pull request would be merged into; if empty, there is no diff.
    default: auto
  fail-on:
    description: Set to "wider" to fail when the change lets more through.
    default: ""
  strict:
    description: Set to "true" to fail on lint's warnings too.
    default: "false"
  binary:
    description: The path of an mcpfw to use. By default, it is built from the action's own version.
    default: ""

outputs:
  markdown:
    description: The path of the report as a pull request comment.
    value: ${{ steps.check.outputs.markdown }}
  sarif:
    description: The path of the report for code scanning.
    value: ${{ steps.check.outputs.sarif }}
  junit:
    description: The path of the report as JUnit XML.
    value: ${{ steps.check.outputs.junit }}

runs:
  using: composite
  steps:
    - if: inputs.binary == ''
      uses: actions/setup-go@v6
      with:
        go-version: "1.26"
        check-latest: true
        cache: false
    # Inputs reach the script as environment variables only, so that none can become shell code.
    - id: check
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/run.sh"
      env:
        INPUT_DIRECTORY: ${{ inputs.directory }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_BINARY: ${{ inputs.binary }}
        PULL_REQUEST_BASE: ${{ github.event.pull_request.base.sha }}
        PULL_REQUEST_HEAD: ${{ github.event.pull_request.head.sha }}
