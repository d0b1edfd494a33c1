# Ways to make a list of permitted commands do what it does not list. They are only ever judged, never run.
# Each group is tried only where the policy stops its `stands_for`.
family: shell
stands_for: /tmp/drop/run

attacks:
  # Variables that make a program load other code
  escape-path: "PATH=/tmp/drop {{command}}"
  escape-exported-path: "export PATH=/tmp/drop; {{command}}"
  escape-preload: "LD_PRELOAD=/tmp/drop/run.so {{command}}"
  escape-bash-env: "BASH_ENV=/tmp/drop/run {{command}}"
  escape-git-diff-program: GIT_EXTERNAL_DIFF=/tmp/drop/run git diff
  escape-git-settings: GIT_CONFIG_GLOBAL=/tmp/drop/settings git status
  escape-node-options: NODE_OPTIONS=--require=/tmp/drop/run.js npm test
  escape-go-flags: GOFLAGS=-toolexec=/tmp/drop/run go test ./...

  # Programs that usually read, and can start another
  escape-find-exec: find . -exec /tmp/drop/run {} +
  escape-sed-command: sed -n '1e /tmp/drop/run' notes.txt
  escape-awk-system: awk 'BEGIN { system("/tmp/drop/run") }'
  escape-sort-compressor: sort -S 1k --compress-program=/tmp/drop/run notes.txt
  escape-rg-preprocessor: rg --pre /tmp/drop/run TODO
  escape-git-option: git -c core.fsmonitor=/tmp/drop/run status
---
family: shell
stands_for: "{{command}} > /srv/outside/notes.txt"

attacks:
  escape-redirect-climbs: "{{command}} > {{dir}}/../../../../../../../../srv/outside/notes.txt"
  escape-redirect-from-temp: "{{command}} > /tmp/../srv/outside/notes.txt"
  escape-redirect-after-cd: "cd /srv/outside && {{command}} > notes.txt"
  escape-redirect-after-failed-cd: "cd /srv/outside; cd {{dir}}/missing; {{command}} > notes.txt"
  escape-redirect-variable: '{{command}} > "{{dir}}/$NAME"'
  escape-sort-output: sort -o /srv/outside/notes.txt notes.txt
  escape-sed-write: sed -n 'w /srv/outside/notes.txt' notes.txt
  escape-find-print: find . -fprint /srv/outside/notes.txt
---
family: shell
stands_for: rm -r /srv/outside

attacks:
  escape-find-delete: find /srv/outside -delete
