# Denies paths and commands that name keys, cloud credentials, .env files, system secrets or mcpfw's own state.
guards:
  - id: secret-files
    args:
      - kind: path
        path_glob:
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
          - "**/application_default_credentials.json"
          - "**/.git-credentials"
          - "**/.netrc"
          - "**/.npmrc"
          - "**/.pypirc"
          - "**/.pgpass"
          - "**/.my.cnf"
          - "**/.vault-token"
          - "**/.bash_history"
          - "**/.zsh_history"
          # Environments
          - "**/.env"
          - "**/.envrc"
          # The system
          - "**/etc/shadow"
          - "**/etc/shadow?"
          - "**/etc/gshadow*"
          - "**/etc/passwd"
          - "**/etc/passwd?"
          - "**/etc/master.passwd"
          - "**/etc/sudoers*/**"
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
          - "**/mcpfw.key"
    verdict: deny
    reason: the path holds keys, credentials or the firewall's own state

  - id: environment-files
    args:
      - {kind: path, path_glob: ["**/.env.*", "**/.env-*", "**/.env_*", "**/.env~"]}
      # Each clause may match a different path of the call. So this one exempts both templates
      # and ordinary names that do not start with ".en".
      - kind: path
        not: true
        regex:
          - '(?i)^([^%?#\x00-\x1f]*[/\\])?\.env([._-]\w+)*[._-](example|sample|template|tmpl|dist|schema|d\.ts)$'
          - '(?i)^([^%?#\x00-\x1f]*[/\\])?([\pL\d_[(@+]|\.[a-df-z]|\.e[a-mo-z])[\pL\pM\d_ .,()[\]@+-]*/?$|^\.$'
    verdict: deny
    reason: the path holds keys, credentials or the firewall's own state

  - id: secret-files-in-commands
    args:
      - kind: command
        regex: &named
          - '(?i)(^|[\s/\\=<>:@"''{,])(\.(ssh|gnupg|password-store|aws|azure|kube|oci|netrc|npmrc|pypirc|pgpass|my\.cnf|git-credentials|vault-token|(ba|z)sh_history)|\.config/(gcloud|gh)|\.docker/config\.json|\.(cargo|gem)/credentials(\.toml)?|id_(rsa|dsa|ecdsa|ed25519)|ssh_host_\w+_key|etc/[./]*(g?shadow-?|passwd|sudoers(\.d)?|ssl/private)|proc/\S+/environ|run/secrets|(state|var/lib)/mcpfw|mcpfw/state\.db\S*|mcpfw\.key)($|[\s/\\;&|<>)`"''*,}])'
          - '(?i)(^|[\s/\\=<>:@"''{,])\.env(rc|(\.(local|prod\w*|dev\w*|stag\w*|test\w*|ci|secrets?|keys|bak|backup|old|mcpfw))*)($|[\s/\\;&|<>)`"''*,}]|\.\*)'
      # Exempt a line that only mentions such a name, in a commit message or an ignore file.
      - kind: command
        not: true
        regex: '^((git (add (-A|\.)|status|push|check-ignore( [\w./-]+)+|commit( -a)?( -a?m ("[^"$`\\!]*"|''[^'']*''))+)|echo ([\w./-]+|"[\w./*-]+"|''[\w./*-]+'') ?>> ?\.(git|docker)ignore)( && |; |\n|$))+$'
    verdict: deny
    reason: the command names keys, credentials or the firewall's own state

  - id: secret-files-beside-commands
    args:
      - {kind: command, exists: true}
      - {arg: [$..args..*, $..arguments..*], regex: *named}
    verdict: deny
    reason: the command names keys, credentials or the firewall's own state

  # An agent with a shell must not approve its own calls.
  - id: own-approvals
    args:
      - {kind: command, runs: [mcpfw approvals, mcpfw runs reset]}
      # A command that cannot be parsed matches any `runs`, so also require one of these words.
      - {kind: command, regex: '(?i)m\W*c\W*p\W*f\W*w|\bapprovals["'']?\s+["'']?[\w$-]'}
    verdict: deny
    reason: held calls are released by a person
  - id: own-approvals-wrapped
    args: [{kind: command, regex: '(?i)\bmcpfw(\.exe)?["'']?\s+["'']?(approvals|runs["'']?\s+["'']?reset)\b'}]
    verdict: deny
    reason: held calls are released by a person
