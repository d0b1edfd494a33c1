version: "2"

run:
  build-tags: [sdks]

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - lll
    - nolintlint
    - rowserrcheck
    - unconvert
    - usestdlibvars
    - wastedassign
  exclusions:
    presets: [std-error-handling]
  settings:
    # No action hides in the header of an if or a switch.
    gocritic:
      disable-all: true
      enabled-checks: [initClause]
    lll:
      line-length: 124
      tab-width: 2
    nolintlint:
      require-explanation: true
      require-specific: true
    # Imports point one way. Tests may compile a policy in any folder.
    depguard:
      rules:
        lang:
          files: ["**/lang/**", "!$test"]
          deny:
            - {pkg: github.com/mcpfw/mcpfw/compiler, desc: lang imports no other folder}
            - {pkg: github.com/mcpfw/mcpfw/runtime, desc: lang imports no other folder}
            - {pkg: github.com/mcpfw/mcpfw/lint, desc: lang imports no other folder}
            - {pkg: github.com/mcpfw/mcpfw/corpus, desc: lang imports no other folder}
            - {pkg: github.com/mcpfw/mcpfw/internal, desc: lang imports no other folder}
            - {pkg: cuelang.org, desc: only the compiler uses CUE}
        compiler:
          files: ["**/compiler/*.go", "**/compiler/{internal,bundle,lockfile,skill}/**", "!$test"]
          deny:
            - {pkg: github.com/mcpfw/mcpfw/runtime, desc: the compiler knows only the language}
            - {pkg: github.com/mcpfw/mcpfw/lint, desc: the compiler knows only the language}
            - {pkg: github.com/mcpfw/mcpfw/corpus, desc: the compiler knows only the language}
        bundle:
          files: ["**/compiler/bundle/**", "!$test"]
          deny:
            - {pkg: cuelang.org, desc: reading a bundle needs no CUE}
            - {pkg: "github.com/mcpfw/mcpfw/compiler$", desc: reading a bundle needs no compiler}
        runtime:
          list-mode: lax
          files: ["**/runtime/**", "!$test"]
          allow: [github.com/mcpfw/mcpfw/compiler/bundle]
          deny:
            - {pkg: github.com/mcpfw/mcpfw/compiler, desc: the runtime reads bundles only; cmd hands it a function}
            - {pkg: github.com/mcpfw/mcpfw/lint, desc: the runtime reads bundles only}
            - {pkg: github.com/mcpfw/mcpfw/corpus, desc: the runtime reads bundles only}
            - {pkg: cuelang.org, desc: only the compiler uses CUE}
            - {pkg: github.com/modelcontextprotocol/go-sdk/mcp, desc: the SDK's decoder does not keep the evaluated bytes}
        engine:
          files: ["**/runtime/engine/**", "!$test"]
          deny:
            - {pkg: "os$", desc: the engine does no I/O}
            - {pkg: "net$", desc: the engine does no I/O}
            - {pkg: net/http, desc: the engine does no I/O}
            - {pkg: math/rand, desc: the same inputs give the same decision}
        checks:
          list-mode: lax
          files: ["**/lint/*.go", "**/lint/{internal,diff,witness}/**", "**/corpus/*.go", "**/corpus/internal/**", "!$test"]
          allow: [github.com/mcpfw/mcpfw/runtime/engine, github.com/mcpfw/mcpfw/runtime/replay]
          deny:
            - {pkg: github.com/mcpfw/mcpfw/runtime, desc: checks see only the engine and replay}

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
