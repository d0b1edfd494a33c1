# A coding agent: it works freely in one folder, builds and commits there, and works on GitHub in one organisation's branches.
version: 1

servers:
  files:
    command: [npx, -y, "@modelcontextprotocol/server-filesystem@2026.8.31", /workspace]
  shell:
    command: [shell-server, /workspace]
  github:
    url: https://api.githubcopilot.com/mcp/
    headers: {Authorization: "Bearer ${GITHUB_TOKEN}"}

policies:
  coding:
    level: tight
    rules:
      # `kind: path` is every argument that holds a path: path, paths, source and destination.
      - id: work-in-workspace
        tool: files.*
        args: [{kind: path, path_glob: /workspace/**}]
        verdict: allow

      # @read-only has ls, grep, git log and the like, without the options that make them write.
      # `go test` runs the project's code, so keep the server in a sandbox.
      - id: build-and-commit
        tool: shell.run
        args:
          - kind: command
            runs: ["@read-only", git add, git commit, go build, go test]
            redirects: /tmp/**
            sets: [CGO_ENABLED, GOOS, GOARCH]
        verdict: allow

      - id: read-our-repositories
        tool: github.*
        read_only: true
        args: [{arg: $.owner, eq: acme}]
        verdict: allow

      - id: push-to-own-branches
        tool: github.create_or_update_file
        args:
          - {arg: $.owner, eq: acme}
          - {arg: $.branch, regex: '^agent/[\w-]+$'}
        verdict: allow

      - id: propose-changes
        tool: [github.create_pull_request, github.add_issue_comment]
        args: [{arg: $.owner, eq: acme}]
        verdict: allow

      - id: merging-needs-a-person
        tool: github.merge_pull_request
        verdict: pending_approval
        reason: a person merges

    guards:
      # Whoever writes these files runs code elsewhere: in CI, or at the next git command.
      - id: no-hooks-or-workflows
        tool: [files.write_file, files.move_file, github.create_or_update_file]
        args: [{kind: path, path_glob: ["**/.git/**", "**/.github", "**/.github/workflows/**", "**/.github/actions/**"]}]
        verdict: pending_approval
        reason: this file makes code run outside the agent's sandbox

      # `runs` finds the option wherever it stands, and as -n.
      - id: no-skipped-checks
        tool: shell.run
        args: [{kind: command, runs: git commit --no-verify}]
        verdict: deny
        reason: commits go through the repository's checks

      # A server puts these into a URL, where .. would lead to another owner.
      - id: stay-in-the-repository
        tool: github.*
        args: [{arg: [$.repo, $.path], regex: '(?i)(^|[/\\])(\.|%2e){2}([/\\]|$)|%2f|[\x00-\x1f]'}]
        verdict: deny
        reason: the repository or path climbs out with ..

      - id: no-flood-of-comments
        tool: [github.create_pull_request, github.add_issue_comment]
        rate: {max: 20, within: 1h}
        verdict: deny
        reason: more than 20 pull requests and comments in an hour
