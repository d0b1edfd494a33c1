# Denies paths and commands that name keys, cloud credentials, .env files, system secrets or mcpfw's own state.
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

  # An agent with a shell must not approve its own calls.
  - id: own-approvals
    args: [{kind: command, runs: [mcpfw approvals, mcpfw runs reset], best_effort: true}]
    verdict: deny
    reason: held calls are released by a person
  - id: own-approvals-wrapped
    args: [{kind: command, regex: '(?i)\bmcpfw(\.exe)?["'']?\s+["'']?(approvals|runs["'']?\s+["'']?reset)\b'}]
    verdict: deny
    reason: held calls are released by a person
