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
      - {kind: path, path_glob: "**/.env.*"}
      # Each clause can hold for another path of the call, so this one also lets off those that cannot spell ".env".
      - kind: path
        not: true
        regex: '^([^%?#\x00-\x1f]*[/\\])?\.env\.(example|sample|template|dist)$|^(?i:[^.%\x00-\x1f]|\.+(e|en)?[^.%env\x00-\x1f]|\.+(n|v|ee|ev|ene|enn))*\.*$'
    verdict: deny
    reason: the path holds keys, credentials or the firewall's own state

  - id: secret-files-in-commands
    args:
      - kind: command
        regex: '(?i)(^|[\s/\\=<>:@"''])(\.(ssh|gnupg|aws|azure|kube|netrc|npmrc|pypirc|pgpass|git-credentials|vault-token)|\.config/(gcloud|gh)|\.docker/config\.json|\.env(rc|\.(local|prod\w*|dev\w*|stag\w*|mcpfw))?|etc/+(g?shadow|passwd|sudoers)|proc/\S+/environ|run/secrets|(state|lib)/mcpfw|mcpfw/state\.db\S*|mcpfw\.key)($|[\s/\\;&|)`"''])'
    verdict: deny
    reason: the command names keys, credentials or the firewall's own state

  # An agent with a shell must not approve its own calls.
  - id: own-approvals
    args:
      - {kind: command, runs: [mcpfw approvals, mcpfw runs reset]}
      - {kind: command, regex: 'm\W*c\W*p\W*f\W*w|approvals'}
    verdict: deny
    reason: held calls are released by a person
  - id: own-approvals-wrapped
    args: [{kind: command, regex: '(?i)\bmcpfw(\.exe)?["'']?\s+["'']?approvals\b'}]
    verdict: deny
    reason: held calls are released by a person
