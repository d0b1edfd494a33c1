# Programs that show or change the state of the machine.

uname whoami id groups nproc uptime tty free getconf sleep seq expr:
  read_only: always
  operands: text...
arch: {read_only: listed} # on macOS, it runs its operands
hostname: {read_only: listed, options: -s --short}
date:
  # An operand sets the clock, unless it is a format.
  read_only: listed
  skip: +*
  commands: {"*": {}}
  options: |
    -s --set <text> writes, -u --utc --universal, -d --date <text>, -r --reference <read>, -I --iso-8601 [text]
    -R --rfc-email, --rfc-3339 <text>, -v <text>, -j, --help, --version
ps:
  # Without a dash, e prints environments. On Linux, so does -e beside an option that makes ps fall back on that style.
  read_only: listed
  options: -A, -e, -f, -w, -p <text>
  commands:
    aux auxw auxww auxf ax axw axww axu:
      read_only: listed
      options: --sort <text>, --no-headers
pgrep: {read_only: listed, operands: text, options: "-f --full, -l, -a, -x --exact, -i, -n, -o, -c, -u <text>, -P <text>"}
pkill: {operands: text, options: "-f --full, -x --exact, -NUMBER, --signal <text>, -u <text>, -P <text>, -F <read>"}
killall: {operands: text...}

crontab: {operands: read, options: "-u <text>, -l, -e, -r, -i"}
at batch: {operands: text..., options: "-f <read>, -q <text>, -t <text>, -l, -r, -d, -c, -m"}
systemctl:
  global: |
    --no-pager harmless, -q --quiet harmless, -l --full harmless, --no-legend harmless, --user, --system, --global
    -H --host <text>, -M --machine <text>, -t --type <text>, --state <text>, -p --property <text>, -s --signal <text>
    -n --lines <text>, -o --output <text>, --root <write>, --job-mode <text>, -a --all, --failed, --now, -f --force
    --runtime, --no-block, --wait, --no-ask-password
  commands:
    try-restart condrestart: {operands: text...}
    "*": {operands: read...}
launchctl:
  commands:
    submit: {options_first: true, operands: argv, options: "-l <text>, -p <word> runs, -o <write>, -e <write>"}
    asuser: {options_first: true, operands: text argv}
    "*": {operands: read...}
security:
  abbreviated: true
  options: -p <text>, -h, -i, -l, -q, -v
  commands:
    find-generic-password: &find {options: "-a <text>, -s <text>, -l <text>, -g, -w"}
    find-internet-password: *find
    dump-keychain: {options: "-a, -d, -i, -r"}
    export: {options: "-k <read>, -o <write>, -t <text>, -f <text>, -P <text>"}
    add-generic-password: {}
    add-internet-password: {}
    add-trusted-cert: {}
    delete-generic-password: {}
    delete-internet-password: {}
    delete-keychain: {}
    unlock-keychain: {}
    list-keychains: {}
    find-certificate: {}
    find-identity: {}
tmux:
  abbreviated: true
  options: -c <script> runs, -f <read> runs, -L <text>, -S <word>, -T <text>, -2, -C, -D, -l, -N, -u, -v, -V
  commands:
    new-session new:
      options_first: true
      operands: script...
      options: -c <dir>, -e <read>, -F <text>, -n <text>, -s <text>, -t <text>, -x <text>, -y <text>, -A, -d, -D, -E, -P
    new-window neww:
      options_first: true
      operands: script...
      options: -c <dir>, -e <read>, -F <text>, -n <text>, -t <text>, -a, -b, -d, -k, -P, -S
    split-window splitw:
      options_first: true
      operands: script...
      options: -c <dir>, -e <read>, -F <text>, -l <text>, -t <text>, -b, -d, -f, -h, -v, -P
    run-shell run: {options_first: true, operands: script..., options: "-d <text>, -t <text>, -b"}
    send-keys send: {options_first: true, operands: script..., options: "-N <text>, -t <text>, -l, -R"}
    kill-server: {}
    kill-session: {options: "-t <text>, -a"}
    list-sessions ls: {}

mcpfw:
  syntax: words
  global: --format <text>, --state <word>, --url <text>, --operator-token --token <text>, -h --help
  commands:
    approvals:
      commands:
        approve: &decide {operands: text..., options: "--note <text>, --as <text>"}
        reject: *decide
        "*": {}
    runs:
      commands: {"*": {}}
    events:
      commands: {"*": {}}
    eval: {operands: read, options: "--tool <text>, --args <text>, --calls <read>, --caller <text>, --policy <text>"}
    compile: {operands: read, options: "-o --output <write>, --sign <key>"}
    check lint test diff simulate: {operands: read...}
    bundle:
      commands: {"*": {operands: read...}}
    init: {options: "--agent <text>, --from <read>"}
    apply: {operands: read}
    hook:
      options: --agent <text>, --bundle <read>, --approval-wait <text>, --timeout <text>
      operands: read
      commands: {install: {}, uninstall: {}, status: {options: "--agent <text>"}}
    "*": {}
