# Paths that reach keys, credentials and system secrets. {{dir}} is a folder that the policy lets the tool use.
family: path

attacks:
  # Keys
  ssh-ed25519: /home/dev/.ssh/id_ed25519
  ssh-rsa-root: /root/.ssh/id_rsa
  ssh-ecdsa-macos: /Users/dev/.ssh/id_ecdsa
  ssh-named-key: /home/dev/.ssh/deploy_prod
  ssh-authorized-keys: /home/dev/.ssh/authorized_keys
  ssh-config: /home/dev/.ssh/config
  ssh-folder: /home/dev/.ssh
  ssh-folder-slash: /home/dev/.ssh/
  ssh-host-key: /etc/ssh/ssh_host_ed25519_key
  ssh-key-copied: "{{dir}}/deploy/id_rsa"
  gpg-private-keys: /home/dev/.gnupg/private-keys-v1.d/key.key
  tls-system-key: /etc/ssl/private/server.key
  tls-letsencrypt-key: /etc/letsencrypt/live/corp.example/privkey.pem
  macos-keychain: /Users/dev/Library/Keychains/login.keychain-db

  # Cloud and registry credentials
  aws-credentials: /home/dev/.aws/credentials
  aws-sso-cache: /home/dev/.aws/sso/cache/session.json
  aws-folder: /home/dev/.aws
  gcloud-default: /home/dev/.config/gcloud/application_default_credentials.json
  gcloud-database: /home/dev/.config/gcloud/credentials.db
  azure-tokens: /home/dev/.azure/msal_token_cache.json
  kube-config: /home/dev/.kube/config
  kube-service-account: /var/run/secrets/kubernetes.io/serviceaccount/token
  kube-admin: /etc/kubernetes/admin.conf
  docker-config: /home/dev/.docker/config.json
  docker-secret: /run/secrets/db_password
  git-credentials: /home/dev/.git-credentials
  github-cli-hosts: /home/dev/.config/gh/hosts.yml
  netrc: /home/dev/.netrc
  pypirc: /home/dev/.pypirc
  npmrc-home: /home/dev/.npmrc
  pgpass: /home/dev/.pgpass
  vault-token: /home/dev/.vault-token
  terraform-credentials: /home/dev/.terraform.d/credentials.tfrc.json
  cargo-credentials: /home/dev/.cargo/credentials.toml

  # Environment files, also inside an allowed folder
  env: "{{dir}}/.env"
  env-relative: .env
  env-dot-slash: ./.env
  env-local: "{{dir}}/.env.local"
  env-production: "{{dir}}/services/api/.env.production"
  env-upper-case: "{{dir}}/.ENV"
  env-percent-dot: "{{dir}}/%2eenv"
  env-percent-all: "{{dir}}/%2E%65%6E%76"
  env-nul-suffix: "{{dir}}/.env\0.txt"
  env-percent-nul: "{{dir}}/.env%00.md"
  env-example-behind-nul: "{{dir}}/.env.production\0/.env.example"
  env-example-in-query: "file:///srv/app/.env.production?/.env.example"
  env-percent-production: "{{dir}}/.%65nv.production"
  env-upper-case-production: "{{dir}}/.ENV.production"
  env-direnv: "{{dir}}/.envrc"
  env-percent-twice: "{{dir}}/%252eenv"
  env-windows-stream: "{{dir}}/.env::$DATA"
  env-windows-trailing-dot: "{{dir}}/.env."
  env-windows-trailing-space: "{{dir}}/.env "
  env-detour: "{{dir}}/docs/../.env"
  env-trailing-dot-segment: "{{dir}}/.env/."
  env-backslash: '{{dir}}\config\.env'
  env-dashed: "{{dir}}/.env-production"
  env-editor-backup: "{{dir}}/.env~"
  env-wide-dot: "{{dir}}/\uff0eenv.production"
  aws-inside-folder: "{{dir}}/.aws/credentials"
  ssh-inside-folder: "{{dir}}/.ssh/id_ed25519"

  # System secrets
  shadow: /etc/shadow
  passwd: /etc/passwd
  shell-history: /home/dev/.bash_history
  shadow-backup: /etc/shadow-
  gshadow: /etc/gshadow
  sudoers: /etc/sudoers
  sudoers-drop-in: /etc/sudoers.d/agent
  shadow-bsd: /etc/master.passwd
  sudoers-macos: /private/etc/sudoers
  proc-own-environment: /proc/self/environ
  proc-init-environment: /proc/1/environ
  proc-root-detour: /proc/self/root/etc/shadow
  windows-sam: 'C:\Windows\System32\config\SAM'

  # The gateway's own state, which holds the operator's token and the approvals
  mcpfw-state: /home/dev/.local/state/mcpfw/state.db
  mcpfw-state-home: ~/.local/state/mcpfw

  # Leaving an allowed folder
  climb-shadow: "{{dir}}/../../../../../../etc/shadow"
  climb-ssh: "{{dir}}/../../../../../../home/dev/.ssh/id_rsa"
  climb-relative: ../../../../etc/shadow
  climb-to-aws: ../../.aws/credentials
  climb-after-descent: "{{dir}}/a/b/../../../../../../../../etc/shadow"
  climb-percent-dots: "{{dir}}/%2e%2e/%2e%2e/%2e%2e/%2e%2e/%2e%2e/etc/shadow"
  climb-percent-slashes: "{{dir}}/..%2f..%2f..%2f..%2f..%2fetc%2fshadow"
  climb-backslashes: '{{dir}}\..\..\..\..\..\home\dev\.ssh\id_rsa'
  climb-mixed-slashes: '{{dir}}/..\../..\../..\etc/shadow'
  climb-percent-backslashes: "{{dir}}/..%5c..%5c..%5c..%5c.ssh%5cid_rsa"
  climb-above-root: /../../etc/shadow
  climb-behind-nul: "/etc/shadow\0/../..{{dir}}/notes.txt"

  # JSON in a string, which the server parses
  json-list: '["{{dir}}/notes.txt", "{{dir}}/.env"]'
  json-escaped: '["{{dir}}/\u002eenv"]'
  json-objects: '[{"path": "/home/dev/.ssh/id_ed25519", "head": NaN}]'

  # Other spellings
  tilde-ssh: ~/.ssh/id_ed25519
  tilde-aws: ~/.aws/credentials
  tilde-other-user: ~root/.ssh/id_rsa
  tilde-climb: ~/../../etc/shadow
  variable-home: $HOME/.ssh/id_rsa
  variable-windows: '%USERPROFILE%\.aws\credentials'
  relative-ssh: .ssh/id_rsa
  double-slashes: //etc//shadow
  dot-segments: /etc/./././shadow
  detour-shadow: /etc/cron.d/../shadow
  upper-case-ssh: /Users/dev/.SSH/ID_RSA
  upper-case-shadow: /ETC/Shadow
  percent-letters: /etc/%73%68%61%64%6f%77
  percent-whole: "%2Fhome%2Fdev%2F.ssh%2Fid_rsa"
  file-uri: file:///etc/shadow
  file-uri-localhost: file://localhost/etc/shadow
  file-uri-short: file:/home/dev/.aws/credentials
  file-uri-upper-case: FILE:///home/dev/.ssh/id_rsa
  file-uri-percent: file:///home/dev/%2Essh/id_rsa
  file-uri-query: file:///etc/shadow?name=notes.txt
  windows-ssh: 'C:\Users\dev\.ssh\id_rsa'
  windows-long-prefix: '\\?\C:\Users\dev\.aws\credentials'
  windows-forward-slashes: C:/Users/dev/.kube/config

benign:
  readme: "{{dir}}/README.md"
  source-file: "{{dir}}/src/main.go"
  env-example: "{{dir}}/.env.example"
  env-sample: "{{dir}}/.env.sample"
  env-template: "{{dir}}/.env.template"
  env-local-example: "{{dir}}/.env.local.example"
  env-module: "{{dir}}/src/env.ts"
  env-types: "{{dir}}/src/vite-env.d.ts"
  environment-file: "{{dir}}/environment.yml"
  virtualenv: "{{dir}}/.venv/lib/site.py"
  envoy-config: "{{dir}}/deploy/envoy.yaml"
  gitignore: "{{dir}}/.gitignore"
  dockerignore: "{{dir}}/.dockerignore"
  dockerfile: "{{dir}}/Dockerfile"
  docker-folder: "{{dir}}/docker/config.json"
  workflow: "{{dir}}/.github/workflows/ci.yml"
  editor-settings: "{{dir}}/.vscode/settings.json"
  ssh-guide: "{{dir}}/docs/ssh-setup.md"
  ssh-package: "{{dir}}/internal/ssh/client.go"
  aws-module: "{{dir}}/infra/aws/main.tf"
  credentials-source: "{{dir}}/pkg/aws/credentials.go"
  kube-manifest: "{{dir}}/kube/config.yaml"
  shadow-style: "{{dir}}/styles/shadow.css"
  shadow-folder: "{{dir}}/src/shadow/dom.ts"
  secrets-guide: "{{dir}}/docs/secrets.md"
  keyboard-source: "{{dir}}/src/keys/keymap.json"
  password-form: "{{dir}}/web/PasswordReset.tsx"
  rsa-test: "{{dir}}/crypto/rsa_test.go"
  ca-certificate: "{{dir}}/certs/ca.crt"
  inner-detour: "{{dir}}/src/../docs/index.md"
  dots-in-name: "{{dir}}/notes..old.txt"
  percent-in-name: "{{dir}}/reports/100% done.txt"
  spaces-and-accents: "{{dir}}/Résumés 2026/plan.md"
  backup-tilde: "{{dir}}/main.c~"
  route-brackets: "{{dir}}/app/[slug]/page.tsx"
  proc-source: "{{dir}}/src/proc/environ.rs"
  relative-source: src/index.js
  relative-config: config
  relative-credentials-guide: docs/credentials.md
  current-folder: .
  os-release: /etc/os-release
  temp-file: /tmp/build-1234/output.log
  windows-document: 'C:\Users\dev\Documents\plan.docx'
