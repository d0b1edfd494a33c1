#!/usr/bin/env bash
# The step of action.yml. It exits as `mcpfw check` does.
set -euo pipefail

out=$(mktemp -d "$RUNNER_TEMP/mcpfw.XXXXXX")

mcpfw=$INPUT_BINARY
if [ -z "$mcpfw" ]; then
  mcpfw=$out/mcpfw
  CGO_ENABLED=0 go build -C "$GITHUB_ACTION_PATH/../../.." -buildvcs=false -o "$mcpfw" ./cmd/mcpfw
fi

# Prints the commit that differs from the checkout by the pull request alone. The event's base is
# where the target branch stood at some earlier time, so what has landed since would count too.
pull_request_base() {
  local parents
  # A shallow checkout hides a commit's parents from all but its raw text.
  read -ra parents <<<"$(git cat-file commit HEAD | sed -n '/^$/q; s/^parent //p' | tr '\n' ' ')"
  if [ "${#parents[@]}" = 2 ] && [ "${parents[1]}" = "$PULL_REQUEST_HEAD" ]; then
    echo "${parents[0]}"
  elif [ -n "$PULL_REQUEST_BASE" ]; then
    # The workflow has checked out the branch itself, not its merge.
    git merge-base HEAD "$PULL_REQUEST_BASE" 2>/dev/null || echo "$PULL_REQUEST_BASE"
  fi
}

base=$INPUT_BASE
[ "$base" != auto ] || base=$(pull_request_base)

flags=(--format=github "--strict=$INPUT_STRICT")
if [ -n "$base" ]; then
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
