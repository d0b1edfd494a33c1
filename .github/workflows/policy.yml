# A sample to copy: it checks one of the example policies, as docs/ci.md describes.
name: Policy

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          # With the whole history here, the action needs no credentials to fetch the base.
          fetch-depth: 0
          persist-credentials: false
      - id: mcpfw
        uses: ./.github/actions/check
        with:
          directory: examples/demo
          # A change that lets more through needs this label, which only people with triage rights can set.
          fail-on: ${{ !contains(github.event.pull_request.labels.*.name, 'wider-policy') && 'wider' || '' }}
      - if: ${{ !cancelled() && steps.mcpfw.outputs.sarif != '' }}
        uses: actions/upload-artifact@v4
        with:
          name: mcpfw-reports
          path: |
            ${{ steps.mcpfw.outputs.sarif }}
            ${{ steps.mcpfw.outputs.junit }}
