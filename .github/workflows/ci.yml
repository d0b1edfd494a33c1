name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    # .ci/run installs Debian's PostgreSQL and Chromium.
    container:
      image: golang:1.26-bookworm
      options: --init
    env:
      GOFLAGS: -buildvcs=false
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - run: bash .ci/run
