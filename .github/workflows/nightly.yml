name: Nightly

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  check:
    strategy:
      fail-fast: false
      matrix:
        check: [fuzz, seeds, vulns]
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      # govulncheck checks this version's standard library, so it must be the one that a release is built with.
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          check-latest: true
      - run: bash .ci/nightly "$CHECK"
        env:
          CHECK: ${{ matrix.check }}
      - if: ${{ failure() && matrix.check == 'fuzz' }}
        uses: actions/upload-artifact@v4
        with:
          name: failing-inputs
          # The second path makes the archive start at the repository's root.
          path: |
            **/testdata/fuzz/
            go.mod
