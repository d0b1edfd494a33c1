#!/usr/bin/env bash
# The step of action.yml. It exits as `mcpfw check` does.
set -euo pipefail

out=$(mktemp -d "$RUNNER_TEMP/mcpfw.XXXXXX")

mcpfw=$INPUT_BINARY
if [ -z "$mcpfw" ]; then
  mcpfw=$out/mcpfw
  CGO_ENABLED=0 go build -C "$GITHUB_ACTION_PATH/../../.." -buildvcs=false -o "$mcpfw" ./cmd/mcpfw
fi

flags=(--format=github "--strict=$INPUT_STRICT")
if [ -n "$INPUT_BASE" ]; then
  base=$INPUT_BASE
  # actions/checkout fetches one commit unless told otherwise.
  if ! git rev-parse --quiet --verify --end-of-options "$base^{commit}" >/dev/null; then
    if ! git fetch --quiet --no-tags --depth=1 --end-of-options origin "$base" 2>/dev/null; then
      echo "::error title=mcpfw check::The base is not in the checkout and cannot be fetched. Give actions/checkout fetch-depth: 0."
      exit 2
    fi
    base=$(git rev-parse FETCH_HEAD)
  fi
  flags+=("--base=$base")
  [ -z "$INPUT_FAIL_ON" ] || flags+=("--fail-on=$INPUT_FAIL_ON")
fi

for report in markdown=report.md sarif=report.sarif junit=junit.xml; do
  flags+=("--report=${report%=*}=$out/${report#*=}")
  echo "${report%=*}=$out/${report#*=}" >>"$GITHUB_OUTPUT"
done

status=0
"$mcpfw" check "${flags[@]}" -- "$INPUT_DIRECTORY" 2>"$out/errors" || status=$?

# Errors can quote the policy, which must not be able to give the runner commands.
if [ -s "$out/errors" ]; then
  token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
  echo "::stop-commands::$token"
  cat "$out/errors"
  echo "::$token::"
fi
[ ! -f "$out/report.md" ] || cat "$out/report.md" >>"$GITHUB_STEP_SUMMARY"
exit "$status"
