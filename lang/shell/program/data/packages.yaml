# Package managers of languages.

npm:
  abbreviated: true
  skip: true false null # an option without a value still takes one of these
  global: |
    -s --silent harmless, -q --quiet harmless, --verbose harmless, --loglevel <text> harmless, -C --prefix <dir>
    -w --workspace <read>, --workspaces --ws, -g --global, -L --location <text> =--global
    --registry --reg <text>, --scope <text>
    --userconfig <word>, --globalconfig <word>, --cache <write>, --script-shell <word> runs, --node-options <word> runs
    --tag <text>, --access <text>, --otp <text>, --omit <text>, --include <text>, --depth <text>, --before <text>
    -m --message <text>, -c --call <script> runs, --package <read>, -f --force, -y --yes, --dry-run, --json
    -S --save, --no-save, -D --save-dev, -E --save-exact, -O --save-optional, -P --save-prod, --ignore-scripts
    --legacy-peer-deps, --if-present, --no-audit, --no-fund, --offline, -v --version
  commands:
    install add i in ins inst insta instal isnt isnta isntal isntall: {operands: read...}
    ci clean-install ic install-clean isntall-clean: {}
    install-test it: {operands: read...}
    install-ci-test cit clean-install-test sit: {}
    uninstall unlink remove rm r un: &names {operands: text...}
    update u up upgrade udpate: *names
    exec x: {operands: argv}
    explore: {operands: text script...}
    run run-script rum urn: {operands: text word...}
    test tst t: {}
    start: {}
    stop: {}
    restart: {}
    init create innit: {}
    link ln: {}
    rebuild rb: {}
    dedupe ddp: {}
    prune: {}
    pack: {}
    publish: {operands: read}
    unpublish: *names
    deprecate: *names
    version verison: *names
    view info show v: *names
    search find s se: *names
    ls list: *names
    explain why: *names
    outdated: *names
    audit: {}
    login: {}
    logout: {}
    adduser add-user: {}
    whoami: {}
    access: {}
    dist-tag dist-tags: {}
    owner author: {}
    org ogr: {}
    team: {}
    token:
      commands: {list ls: {}, create: {}, revoke rm delete remove: {}}
    cache:
      commands: {clean clear rm: {}, add: {}, ls: {}, verify check: {}}
    config c:
      commands: {set: {}, get: {}, delete rm del: {}, list ls: {}, edit: {}, fix: {}}
    set: {same_as: npm config set}
    get: {same_as: npm config get}

npx pnpx bunx:
  syntax: exact
  options_first: true
  operands: argv
  options: -y --yes, --no-install, -q --quiet, -p --package <read>, --call <script> runs, -c (script...), --bun

yarn yarnpkg:
  syntax: exact
  global: --cwd <dir>, --silent harmless, --verbose harmless, --json, --offline, --frozen-lockfile, --immutable
  commands:
    add: {operands: read..., options: "-D --dev, -E --exact, -P --peer, -O --optional"}
    remove: {operands: text...}
    install: {}
    run: {options_first: true, operands: text word...}
    exec: {options_first: true, operands: script...}
    dlx: {options_first: true, operands: argv, options: "-p --package <read>, -q --quiet"}
    publish: {}
    global:
      commands: {"*": {}}
    npm:
      commands: {publish: {same_as: yarn publish}}

pnpm:
  skip: recursive multi m true false
  global: |
    -C --dir <dir>, -F --filter <read>, -r --recursive, -w --workspace-root, -g --global, -s --silent harmless
    --reporter <text> harmless, --loglevel <text> harmless, --registry <text>, --force, --frozen-lockfile
    --ignore-scripts, --offline, --parallel, --stream, --if-present
  commands:
    add: {operands: read..., options: "-D --save-dev, -E --save-exact, -O --save-optional, -P --save-prod"}
    install i: {operands: read...}
    remove rm uninstall un uni: {operands: text...}
    update up upgrade: {operands: text...}
    list ls: {operands: text...}
    link ln: {}
    run run-script: {options_first: true, operands: text word...}
    test t tst: {}
    exec: {options_first: true, operands: argv, options: -c --shell-mode (script...)}
    dlx: {options_first: true, operands: argv, options: "-c --shell-mode (script...), --package <read>"}
    publish: {operands: read, options: "--tag <text>, --access <text>, --dry-run, --no-git-checks"}
    config c:
      commands: {"*": {}}

bun:
  syntax: exact
  global: --cwd <dir>, --env-file <read>, --silent harmless, -b --bun, --watch, --hot
  options: -e --eval <code>, -p --print <code>, -r --preload <read> runs
  commands:
    add a: {operands: read..., options: "-g --global, -d --dev, -E --exact"}
    install i: {operands: read..., options: "-g --global, --frozen-lockfile"}
    remove rm uninstall: {operands: text..., options: -g --global}
    run: {options_first: true, operands: read word...}
    x: {options_first: true, operands: argv, options: -p --package <read>}
    exec: {operands: script...}
    test: {operands: read..., options: -t --test-name-pattern <text>}
    create c: {}
    publish: {}

pip:
  global: |
    -q --quiet harmless, -v --verbose harmless, --no-color harmless, --disable-pip-version-check harmless, --no-input
    --isolated, --require-virtualenv, --no-cache-dir, --python <word> runs, --log <write>, --cache-dir <write>
    --proxy <text>, --retries <text>, --timeout <text>, --exists-action <text>, --trusted-host <text>, --cert <key>
    --client-cert <key>, --keyring-provider <text>, --use-feature <text>, --use-deprecated <text>, -V --version
  commands:
    install:
      operands: read...
      global: &requirements |
        -r --requirement <read>, -c --constraint <read>, -i --index-url <text>, --extra-index-url <text>
        -f --find-links <read>, --no-index, --no-deps, --pre, --no-binary <text>, --only-binary <text>
        --no-build-isolation, --require-hashes
      options: |
        -e --editable <read>, -t --target <write>, --root <write>, --prefix <write>, --report <write>, --user, -U --upgrade
        --force-reinstall, -I --ignore-installed, --break-system-packages, --dry-run
    download: {operands: read..., global: *requirements, options: -d --dest <write>}
    wheel: {operands: read..., global: *requirements, options: -w --wheel-dir <write>}
    uninstall: {operands: text..., options: "-r --requirement <read>, -y --yes, --break-system-packages"}
    show: {operands: text..., options: -f --files}
    list: {}
    freeze: {}
    config:
      commands: {"*": {}}

pipx:
  commands:
    run: {options_first: true, operands: argv, options: "--spec <read>, --python <word>, --no-cache"}

uv:
  syntax: exact
  global: |
    -q --quiet harmless, -v --verbose harmless, --color <text> harmless, --no-progress harmless, --offline harmless
    --directory <dir>, --project <read>, --config-file <read>, --no-config, --cache-dir <write>, -n --no-cache
    --allow-insecure-host <text>, -p --python <word>, --managed-python, --no-managed-python, --no-python-downloads
  commands:
    run:
      options_first: true
      operands: argv
      options: |
        --extra <text>, --all-extras, --no-extra <text>, --group <text>, --no-group <text>, --only-group <text>
        --all-groups, --dev, --no-dev, --only-dev, --package <text>, --all-packages, --no-project, -m --module
        -s --script (read word...), --exact, --active, --no-sync, --locked, --frozen
      global: &environment |
        -w --with <read>, --with-editable <read>, --with-requirements <read>, --env-file <read>, --no-env-file, --isolated
        --index <text>, --default-index <text>, -i --index-url <text>, --extra-index-url <text>, -f --find-links <read>
        --no-index, -U --upgrade, -P --upgrade-package <text>, --resolution <text>, --prerelease <text>, --reinstall
        --refresh
    tool:
      commands:
        run: {options_first: true, operands: argv, global: *environment, options: --from <read>}
        upgrade update: {}
        list ls: {}
    add: {operands: read..., options: "--dev, --group <text>, --optional <text>, -r --requirements <read>"}
    remove: {operands: text...}
    venv: {operands: write}
    pip:
      commands:
        install:
          operands: read...
          options: -r --requirements --requirement <read>, -e --editable <read>, -U --upgrade, --system
        uninstall: {operands: text...}
        list ls: {}

uvx: {same_as: uv tool run}

pipenv:
  commands:
    run: {options_first: true, operands: argv}
pdm:
  commands:
    run: {options_first: true, operands: argv}
hatch:
  commands:
    run: {options_first: true, operands: argv}
mise:
  commands:
    exec x: {operands: argv, options: -c --command <script> runs}
aws-vault:
  commands:
    exec: {operands: text argv}
op:
  commands:
    run: {operands: argv}
doppler:
  commands:
    run: {operands: argv}
direnv:
  commands:
    exec: {options_first: true, operands: read argv}
poetry:
  syntax: exact
  global: |
    -q --quiet harmless, -v --verbose harmless, --ansi harmless, --no-ansi harmless, -n --no-interaction harmless
    --no-plugins, --no-cache, -C --directory <dir>, -P --project <read>
  commands:
    run: {options_first: true, operands: argv}
    add: {operands: read..., options: "-G --group <text>, -D --dev, -E --extras <text>"}
    remove: {operands: text..., options: "-G --group <text>, -D --dev"}
    publish: {options: "-r --repository <text>, -u --username <text>, -p --password <text>, --build, --dry-run"}

conda mamba micromamba:
  global: -n --name <text>, -p --prefix <word>, -y --yes, -q --quiet, -v --verbose, --json
  commands:
    run: {options_first: true, operands: argv, options: "--cwd <dir>, -s --no-capture-output --live-stream"}
    install: &packages {operands: read..., options: "-c --channel <text>, --file <read>, -d --dry-run"}
    create: *packages
    update upgrade: *packages
    remove uninstall: {operands: text..., options: "--all, -d --dry-run"}
    activate: {operands: read}
    list: {operands: text}
    env:
      commands: {"*": {}}

cargo:
  syntax: exact
  skip: +* # a toolchain
  global: |
    -q --quiet harmless, -v --verbose harmless, --color <text> harmless, --locked harmless, --offline harmless
    --frozen harmless, --config <word> runs, -Z <text>, --manifest-path <read>
  options: -C <dir>, -V --version, --list, --explain <text>
  commands:
    build b:
      options: &compile |
        -p --package <text>, --workspace, --exclude <text>, -F --features <text>, --all-features, --no-default-features
        -r --release, --profile <text>, --target <read>, --target-dir <write>, --bin <text>, --example <text>, --lib
        --all-targets, -j --jobs <text>
    check c: {options: *compile}
    doc d: {options: *compile}
    test t: {options: *compile}
    run r: {options: "-p --package <text>, -F --features <text>, -r --release, --bin <text>, --example <text>"}
    add: {operands: text..., options: "-F --features <text>, --dev, --git <text>, --path <read>"}
    remove rm: {operands: text...}
    install: {operands: text..., options: "-f --force, --git <text>, --path <read>, --root <write>, --version <text>"}
    uninstall: {operands: text...}
    publish: {options: "-n --dry-run, --allow-dirty, --no-verify, --registry <text>, -p --package <text>"}

go:
  syntax: words
  global: -C <dir> harmless
  commands:
    build:
      operands: read...
      global: &build |
        -toolexec <script> runs, -ldflags <word>, -gcflags <word>, -tags <text>, -mod <text>, -modfile <word>, -p <text>
        -overlay <read>, -race, -trimpath, -a, -n, -v, -x
      options: -o <write>
    install: {operands: read..., global: *build}
    vet: {operands: read..., global: *build, options: -vettool <word> runs}
    generate: {operands: read..., global: *build, options: -run <text>}
    run: {options_first: true, operands: read word..., global: *build, options: -exec <script> runs}
    test:
      global: *build
      options: |
        -exec <script> runs, -run <text>, -skip <text>, -bench <text>, -fuzz <text>, -count <text>, -timeout <text>
        -parallel <text>, -coverprofile <write>, -cpuprofile <write>, -memprofile <write>, -o <write>, -c, -cover, -json
        -short, -failfast, -benchmem
    get: {operands: text..., options: "-u, -t"}
    env: {operands: text..., options: "-w, -u, -json"}
    clean: {options: "-cache, -modcache, -testcache, -i, -r"}
    mod:
      commands: {"*": {}}

gem:
  abbreviated: true
  commands:
    install i: {operands: read..., options: "-v --version <text>, -s --source <text>, -i --install-dir <write>"}
    uninstall: {operands: text..., options: "-v --version <text>, -a --all, -x --executables"}
    push: {operands: read, options: "-k --key <text>, --host <text>, --otp <text>"}
    yank: {operands: text, options: -v --version <text>}
    exec: {options_first: true, operands: argv, options: "-g --gem <text>, -v --version <text>"}
    signin login: {}
    signout logout: {}
    owner: {}
    update: {}
    build: {}
    list: {}

bundle bundler:
  abbreviated: true
  global: -V --verbose harmless, --no-color harmless
  commands:
    exec e ex exe: {options_first: true, operands: script..., options: "--gemfile <read>, --keep-file-descriptors"}
    install i: {}
    add: {operands: text...}
    remove: {operands: text...}
    update: {operands: text...}
    config: {}

composer:
  abbreviated: true
  syntax: exact
  global: |
    -q --quiet harmless, -v --verbose harmless, -n --no-interaction harmless, --ansi harmless, --no-ansi harmless
    --no-plugins, --no-scripts, --no-cache, -d --working-dir <dir>
  commands:
    install i: {}
    require r: {operands: text...}
    update u upgrade: {operands: text...}
    remove rm uninstall: {operands: text...}
    run-script run: {operands: text word...}
    exec: {operands: argv}
    global:
      commands: {"*": {}}
