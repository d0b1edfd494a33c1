name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      # This is the newest patch. go-version-file would choose the oldest one that go.mod allows.
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          check-latest: true
          cache: false
      - run: go test ./...
      - run: bash .ci/release "$GITHUB_REF_NAME" dist
      - name: Run the demo from the Linux archive
        run: |
          tar -xzf dist/mcpfw_*_linux_amd64.tar.gz -C "$RUNNER_TEMP" --strip-components=1
          "$RUNNER_TEMP/mcpfw" demo
      - uses: actions/upload-artifact@v4
        with:
          name: archives
          path: dist/
          if-no-files-found: error

  # A job of its own, so that no code of the project runs with a token that can write.
  publish:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: archives
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --draft --generate-notes ./*
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
