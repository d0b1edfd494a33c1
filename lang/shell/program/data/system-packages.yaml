# Package managers of operating systems.

apt apt-get:
  syntax: exact
  skip: true false yes no on off with without enable disable 0 1 # an option without a value still takes one of these
  global: |
    -y --yes --assume-yes, -q --quiet harmless, -o --option <word> runs, -c --config-file <read> runs
    -t --target-release --default-release <text>, -f --fix-broken, -d --download-only, --purge, --reinstall
    -s --simulate --dry-run --just-print --no-act --recon, --no-install-recommends, --auto-remove --autoremove
    --allow-unauthenticated
  commands:
    install: {operands: read...}
    reinstall: {same_as: apt install --reinstall}
    remove: {operands: text...}
    purge: {same_as: apt remove --purge}
    autoremove auto-remove: {operands: text...}
    autopurge: {same_as: apt autoremove --purge}
    update: {}
    upgrade: {}
    full-upgrade dist-upgrade: {}
    search: {operands: text...}
    show: {operands: text...}
    list: {operands: text...}

dnf yum:
  global: |
    -y --assumeyes, --assumeno, -q --quiet harmless, -c --config <read> runs, --installroot <write>, --releasever <text>
    --enablerepo <text>, --disablerepo <text>, --repo <text>, -x --exclude <text>, --setopt <word>, --nogpgcheck, --refresh
  commands:
    install in localinstall install-n install-na install-nevra: {operands: read...}
    remove rm erase remove-n remove-na remove-nevra erase-n erase-na erase-nevra: {operands: text...}
    upgrade up update upgrade-to update-to localupdate: {operands: read...}
    reinstall rei: {operands: read...}
    downgrade dg: {operands: read...}
    search se: {operands: text...}
    list ls: {operands: text...}

apk:
  global: |
    -q --quiet harmless, -v --verbose harmless, -p --root <write>, -X --repository <text>, -U --update-cache, --no-cache
    --allow-untrusted
  commands:
    add: {operands: read..., options: "-t --virtual <text>, -u --upgrade"}
    del: {operands: text...}

brew:
  global: -q --quiet, -v --verbose, -d --debug, --cask --casks, --formula --formulae
  commands:
    install instal: {operands: read..., options: -f --force}
    uninstall uninstal remove rm: {operands: text..., options: "-f --force, --zap"}
    update up: {}
    upgrade: {operands: text...}
    list ls: {operands: text...}
    link ln: {operands: text...}
    info abv: {operands: text...}
    search: {operands: text...}
    services:
      commands: {"*": {operands: text...}}
