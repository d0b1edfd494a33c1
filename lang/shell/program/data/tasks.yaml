# Task runners. Each takes several targets, so a target is an operand, and not a subcommand.

make gmake:
  options: |
    -C --directory <dir>, -f --file --makefile <read>, -I --include-dir <read>, -E --eval <word> runs
    -o --old-file --assume-old <read>, -W --what-if --new-file --assume-new <read>, -j --jobs [text]
    -l --load-average [text], -O --output-sync [text], -B --always-make, -e --environment-overrides, -i --ignore-errors
    -k --keep-going, -n --dry-run --just-print --recon, -q --question, -r --no-builtin-rules, -s --silent --quiet
    -t --touch, -w --print-directory, --no-print-directory
just:
  syntax: exact
  options_first: true
  options: |
    -f --justfile <read>, -d --working-directory <dir>, -E --dotenv-path <read>, --dotenv-filename <read>
    --set <text> <word>, --shell <word> runs, --shell-arg <word>, -c --command <argv> runs, --color <text>
    -n --dry-run, -q --quiet, -v --verbose, --yes, --no-deps, --no-dotenv, -l --list, --summary, -u --unsorted
task:
  syntax: exact
  options: |
    -d --dir <dir>, -t --taskfile <read>, -C --concurrency <text>, -o --output <text>, -I --interval <text>, -n --dry
    -f --force, -g --global, -l --list, -a --list-all, -p --parallel, -s --silent, -v --verbose, -w --watch, -y --yes
gradle gradlew:
  syntax: exact
  options: |
    -p --project-dir <dir>, -I --init-script <read> runs, -g --gradle-user-home <word>, -x --exclude-task <text>
    -D --system-prop <word>, -P --project-prop <word>, --tests <text>, --console <text>, --warning-mode <text>
    --max-workers <text>, -q --quiet, -i --info, -d --debug, -s --stacktrace, -m --dry-run, --offline, --daemon
    --no-daemon, --parallel, --continue, --build-cache, --rerun-tasks, --scan
mvn mvnw:
  syntax: words
  options: |
    -f --file <read>, -s --settings <read>, -gs --global-settings <read>, -t --toolchains <read>, -l --log-file <write>
    -D --define <word>, -P --activate-profiles <text>, -pl --projects <read>, -rf --resume-from <text>
    -T --threads <text>, -am --also-make, -amd --also-make-dependents, -B --batch-mode, -q --quiet, -e --errors
    -X --debug, -o --offline, -U --update-snapshots, -N --non-recursive, -ntp --no-transfer-progress, -fae --fail-at-end
rake:
  options: |
    -e --execute <code> runs, -E --execute-continue <code> runs, -p --execute-print <code> runs, -r --require <read> runs
    -I --libdir <read>, -n --dry-run, -q --quiet, -s --silent, -v --verbose, -t --trace [text], -m --multitask
tox:
  options: -e <text>, -c --conf <read>, --workdir <write>, -r --recreate, -q --quiet, -v --verbose
