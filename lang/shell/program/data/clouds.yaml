# The clouds' tools.

aws:
  global: |
    --region <text> harmless, --output <text> harmless, --query <text> harmless, --color <text> harmless
    --no-cli-pager harmless, --no-paginate harmless, --cli-read-timeout <text> harmless
    --cli-connect-timeout <text> harmless, --profile <text>, --endpoint-url <text>, --ca-bundle <key>
    --cli-binary-format <text>, --debug, --no-verify-ssl, --no-sign-request, --cli-auto-prompt, --no-cli-auto-prompt
  commands:
    s3:
      commands:
        cp:
          operands: read destination
          global: &transfer --exclude <text>, --include <glob>, --acl <text>, --dryrun, --quiet, --only-show-errors
          options: --recursive
        mv: {operands: write destination, global: *transfer, options: --recursive}
        sync: {operands: read write, global: *transfer, options: --delete}
        rm: {operands: text, options: "--recursive, --exclude <text>, --include <text>, --dryrun, --quiet"}
        rb: {operands: text, options: --force}
        mb: {operands: text}
        ls: {operands: text, options: "--recursive, --human-readable, --summarize"}
    "*":
      commands: {"*": {}}

gcloud:
  syntax: exact
  skip: alpha beta preview
  global: |
    --format <text> harmless, --verbosity <text> harmless, --project <text>, --account <text>, --configuration <text>
    --billing-project <text>, --impersonate-service-account <text>, --access-token-file <key>, --flags-file <read>
    --flatten <text>, --trace-token <text>, -q --quiet, --log-http, --user-output-enabled, --no-user-output-enabled
  commands:
    auth:
      commands:
        activate-service-account: {options: --key-file <key>}
    compute:
      commands:
        ssh: {options: "--command <script> runs, --zone <text>, --ssh-key-file <key>"}
    storage:
      commands:
        cp: {operands: glob... destination, options: -r -R --recursive}
        rm: {options: "-r -R --recursive, -a --all-versions"}
    "*": {}

gsutil:
  options: -m harmless, -q harmless, -d, -D, -h <text>, -o <word>, -u <text>, -i <text>
  commands:
    cp copy: {options_first: true, operands: glob... destination, options: "-r -R, -n, -a <text>"}
    mv move ren rename: {options_first: true, operands: write... destination}
    rm del delete remove: {options: "-r -R, -a, -f"}
    rsync: {options_first: true, operands: read write, options: "-r -R, -d, -n, -x <text>"}
    rb deletebucket removebucket removebuckets rmdir: {operands: text..., options: -f}
    ls dir list: {operands: read...}

az:
  global: |
    -o --output <text> harmless, --query <text> harmless, --only-show-errors harmless, --verbose harmless, --debug
    --subscription <text>, -g --resource-group <text>, -y --yes, --no-wait
  commands: {"*": {}}

terraform tofu:
  syntax: words
  options: -chdir [dir], -version, -help
  commands:
    plan:
      global: &plan |
        -destroy, -refresh-only, -refresh, -replace <text>, -target <text>, -var <text>, -var-file <read>, -input, -lock
        -lock-timeout <text>, -parallelism <text>, -state <word>, -no-color, -compact-warnings, -json
      options: -out <write>, -detailed-exitcode
    apply:
      operands: read
      global: *plan
      options: -auto-approve, -backup <write>, -state-out <write>
    destroy: {same_as: terraform apply -destroy}
    init: {options: "-backend-config <read>, -upgrade, -reconfigure, -migrate-state, -force-copy, -input, -no-color"}
    import: {operands: text...}
    taint: {operands: text}
    output: {operands: text, options: "-json, -raw, -state <read>"}
    show: {operands: read, options: -json}
    force-unlock: {operands: text, options: -force}
    state:
      commands:
        list: {operands: text...}
        show: {operands: text}
        mv: {operands: text...}
        rm: {operands: text...}
        pull: {}
        push: {operands: read, options: -force}
    workspace env:
      commands: {"*": {operands: text, options: -force}}
