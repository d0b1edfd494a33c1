# Denies paths and commands that name keys, credentials, .env files, system secrets or mcpfw's state, and changes to its hooks.
guards:
  - id: secret-files
    args:
      - kind: path
        ignore_case: true
        path_glob: &secret
          # Keys
          - "**/.ssh/**"
          - "**/.gnupg/**"
          - "**/.password-store/**"
          - "**/id_rsa"
          - "**/id_dsa"
          - "**/id_ecdsa"
          - "**/id_ed25519"
          - "**/ssh_host_*_key"
          - "**/privkey*.pem"
          - "**/Library/Keychains/**"
          - "**/*.keychain"
          - "**/*.keychain-db"
          - "**/.local/share/keyrings/**"
          # Clouds, registries and databases
          - "**/.aws/**"
          - "**/.azure/**"
          - "**/.kube/**"
          - "**/.oci/**"
          - "**/.config/gcloud/**"
          - "**/.config/gh/**"
          - "**/.docker/config.json"
          - "**/.cargo/credentials*"
          - "**/.gem/credentials"
          - "**/credentials.tfrc.json"
          - "**/*_default_credentials.json"
          - "**/.git-credentials"
          - "**/.netrc"
          - "**/.npmrc"
          - "**/.pypirc"
          - "**/.pgpass"
          - "**/.my.cnf"
          - "**/.vault-token"
          - "**/.bash_history"
          - "**/.zsh_history"
          # Coding agents
          - "**/.claude/.credentials.json"
          - "**/.codex/auth.json"
          - "**/.codex/.credentials.json"
          - "**/.gemini/oauth_creds.json"
          - "**/.gemini/*-oauth-tokens.json"
          - "**/.gemini/gemini-credentials.json"
          - "**/.copilot/mcp-oauth-config/**"
          - "**/.copilot/mcp-secrets/**"
          - "**/.config/github-copilot/*.json"
          - "**/.config/cursor/auth.json"
          - "**/.cursor/auth.json"
          # Environments
          - "**/*.env"
          - "**/.env.*"
          - "**/.env-*"
          - "**/.env_*"
          - "**/.env~"
          - "**/.envrc"
          # The system
          - "**/etc/shadow"
          - "**/etc/shadow?"
          - "**/etc/gshadow"
          - "**/etc/gshadow?"
          - "**/etc/gshadow.bak"
          - "**/etc/passwd"
          - "**/etc/passwd?"
          - "**/etc/master.passwd"
          - "**/etc/sudoers"
          - "**/etc/sudoers?"
          - "**/etc/sudoers.bak"
          - "**/etc/sudoers.tmp"
          - "**/etc/sudoers.d/**"
          - "**/etc/ssl/private/**"
          - "**/etc/kubernetes/*.conf"
          - "**/etc/kubernetes/pki/**"
          - "**/run/secrets/**"
          - "**/proc/**/environ"
          - "**/proc/*/mem"
          - "**/proc/*/cmdline"
          - "**/proc/*/root/**"
          - "**/Windows/System32/config/**"
          # mcpfw's own
          - "**/.local/state/mcpfw/**"
          - "**/AppData/Local/mcpfw/**"
          - "**/var/lib/mcpfw/**"
          - "**/mcpfw/state.db*"
          - "**/mcpfw/token.key"
          - "**/mcpfw.key"
        except: &harmless
          - "**/*.pub"
          # Templates
          - "**/.env*?example"
          - "**/.env*?sample"
          - "**/.env*?template"
          - "**/.env*?tmpl"
          - "**/.env*?dist"
          - "**/.env*?schema"
          - "**/.env*.d.ts"
          - "**/*example.env"
          - "**/*sample.env"
          - "**/*template.env"
          # JavaScript, not files
          - "**/process.env"
          - "**/import.meta.env"
    verdict: deny
    reason: the path holds keys, credentials or the firewall's own state

  - id: secret-files-in-commands
    args: [{kind: command, touches: *secret, except: *harmless, ignore_case: true, best_effort: true}]
    verdict: deny
    reason: the command names keys, credentials or the firewall's own state

  # These open the default keychain without naming it.
  - id: keychain-commands
    args:
      - kind: command
        best_effort: true
        runs: [security dump-keychain, security find-generic-password, security find-internet-password, security export]
    verdict: deny
    reason: the command names keys, credentials or the firewall's own state

  # An agent must not switch its hook off. A repository's settings can switch off a user's hook.
  - id: hook-files
    read_only: false
    # An unpinned tool is never read-only, so these go by their names.
    except_tool: [
      read, Read, "read_*", "read-*", "readFile*", ReadFile, ReadLints, NotebookRead, view, "view_*", Glob, glob, Grep,
      grep, "grep_*", rg, LS, List, "list_*", "list-*", "get_*", "get-*", search_files, search_file_content,
      SemanticSearch, LSP, lsp, directory_tree, stat,
    ]
    args:
      - kind: path
        ignore_case: true
        path_glob: &hook-files [
          "**/.claude/settings.json", "**/.claude/settings.local.json", "**/.claude/remote-settings.json",
          "**/etc/claude-code/managed-settings*/**", "**/ClaudeCode/managed-settings*/**", "**/.codex/hooks.json",
          "**/.codex/*.toml", "**/etc/codex/hooks.json", "**/etc/codex/*.toml", "**/OpenAI/Codex/hooks.json",
          "**/OpenAI/Codex/*.toml", "**/.github/hooks/*.json", "**/.github/copilot/settings*.json",
          "**/.copilot/hooks/**", "**/.copilot/config.json", "**/.copilot/settings.json", "**/etc/github-copilot/**",
          "**/ProgramData/GitHub/Copilot/**", "**/.cursor/hooks.json", "**/etc/cursor/hooks.json",
          "**/Application Support/Cursor/hooks.json", "**/ProgramData/Cursor/hooks.json", "**/.gemini/settings.json",
          "**/.gemini/trusted*.json", "**/etc/gemini-cli/*.json", "**/Application Support/GeminiCli/*.json",
          "**/ProgramData/gemini-cli/*.json", "**/Library/Managed Preferences/**",
          # mcpfw's binary, and the bundles that are installed for all users
          "**/usr/bin/mcpfw", "**/usr/local/bin/mcpfw", "**/.local/bin/mcpfw", "**/go/bin/mcpfw", "**/go/bin/mcpfw.exe",
          "**/homebrew/bin/mcpfw", "**/home/*/bin/mcpfw", "**/Users/*/bin/mcpfw*", "**/root/bin/mcpfw", "**/opt/mcpfw/**",
          "**/etc/mcpfw/**", "**/Program Files/mcpfw/**",
          "**/PATH/mcpfw", # $(which mcpfw)
        ]
    verdict: deny
    reason: &hook-reason a person edits an agent's hook settings, and the firewall's binary and bundles
  - id: hook-files-in-commands
    args: [{kind: command, touches: *hook-files, writes: true, ignore_case: true, best_effort: true}]
    verdict: deny
    reason: *hook-reason

  - id: hook-folders
    tool: [
      "*move*", "*Move*", "*rename*", "*Rename*", "*delete*", "*Delete*", "*trash*", rm, rmdir, mv,
    ]
    read_only: false
    args:
      - kind: path
        ignore_case: true
        path_glob: &hook-folders [
          "**/.claude", "**/etc/claude-code", "**/Application Support/ClaudeCode", "**/Program*/ClaudeCode", "**/.codex",
          "**/etc/codex", "**/ProgramData/OpenAI", "**/ProgramData/OpenAI/Codex", "**/.github", "**/.github/hooks",
          "**/.github/copilot", "**/.copilot", "**/ProgramData/GitHub", "**/.cursor", "**/etc/cursor",
          "**/Application Support/Cursor", "**/ProgramData/Cursor", "**/.gemini", "**/etc/gemini-cli",
          "**/Application Support/GeminiCli", "**/ProgramData/gemini-cli", "**/.local/state",
        ]
    verdict: deny
    reason: &folder-reason the folder holds an agent's hook settings or the firewall's state; name the files in it instead
  - id: hook-folders-in-commands
    args: [{kind: command, touches: *hook-folders, removes: true, ignore_case: true, best_effort: true}]
    verdict: deny
    reason: *folder-reason

  # An agent that runs the hook could forge events.
  - id: own-hooks
    args:
      - kind: command
        runs: [
          mcpfw hook --agent, mcpfw hook install, mcpfw hook uninstall, mcpfw apply, mcpfw init --agent, mcpfw init --from,
        ]
        except: mcpfw hook status
        best_effort: true
    verdict: deny
    reason: &own-hooks-reason hooks and policies are installed by a person; an agent may run `mcpfw hook status`
  - id: own-hooks-in-code
    args:
      - kind: command
        regex:
          - '(system|popen|subprocess\.\w+|exec\w*|spawn\w*)\(.*\bmcpfw["'', \[]+(apply|log(in|out)|hook["'', ]+(-|(un)?install)|init.*-(agent|from))'
          - '\bgo run .*/mcpfw(@\S+)? +(apply|log(in|out)|hook +(-|(un)?install)|init.*-(agent|from))'
    verdict: deny
    reason: *own-hooks-reason

  # A browser that is signed in may need no click, so an agent could gain a person's access by itself.
  - id: own-sign-ins
    args: [{kind: command, runs: [mcpfw login, mcpfw logout], best_effort: true}]
    verdict: deny
    reason: a person signs in to servers, and out; ask the user to run this command

  # An agent with a shell must not approve its own calls.
  - id: own-approvals
    args: [{kind: command, runs: [mcpfw approvals, mcpfw runs reset], best_effort: true}]
    verdict: deny
    reason: held calls are released by a person
  - id: own-approvals-wrapped
    args: [{kind: command, regex: '(?i)\bmcpfw(\.exe)?["'']?\s+["'']?(approvals|runs["'']?\s+["'']?reset)\b'}]
    verdict: deny
    reason: held calls are released by a person
