gh:
  syntax: exact
  global: -R --repo <text>, --help
  commands:
    api:
      operands: text
      options: |
        -X --method <text>, -f --raw-field <text>, -F --field <read>, --input <read>, -H --header <text>, -q --jq <text>
        -t --template <text>, -p --preview <text>, --hostname <text>, --cache <text>, -i --include, --paginate, --slurp
        --silent, --verbose
    co: {same_as: gh pr checkout}
    pr:
      commands:
        create new:
          options: |
            -t --title <text>, -b --body <text>, -F --body-file <read>, -T --template <read>, -B --base <text>
            -H --head <text>, -a --assignee <text>, -r --reviewer <text>, -l --label <text>, -m --milestone <text>
            -p --project <text>, -d --draft, -f --fill, -w --web, --dry-run
        edit: &edit
          operands: text...
          options: |
            -t --title <text>, -b --body <text>, -F --body-file <read>, -m --milestone <text>, --add-label <text>
            --remove-label <text>, --add-assignee <text>, --remove-assignee <text>
        comment: &comment {operands: text, options: "-b --body <text>, -F --body-file <read>, --edit-last, -w --web"}
        review:
          operands: text
          options: -a --approve, -c --comment, -r --request-changes, -b --body <text>, -F --body-file <read>
        merge:
          operands: text
          options: |
            --admin, --auto, --disable-auto, -d --delete-branch, -m --merge, -r --rebase, -s --squash, -t --subject <text>
            -b --body <text>, -F --body-file <read>, -A --author-email <text>, --match-head-commit <text>
        close: {operands: text, options: "-c --comment <text>, -d --delete-branch"}
        reopen: {operands: text, options: -c --comment <text>}
        checkout co: {operands: text, options: "-b --branch <text>, -f --force, --detach"}
        list ls: &list
          options: |
            -S --search <text>, -s --state <text>, -l --label <text>, -A --author <text>, -a --assignee <text>
            -L --limit <text>, --json <text>, -q --jq <text>, -t --template <text>, -w --web
        view: &view
          operands: text
          options: -c --comments, --json <text>, -q --jq <text>, -t --template <text>, -w --web
        diff: {operands: text}
        checks: {operands: text}
    issue:
      commands:
        create new:
          options: |
            -t --title <text>, -b --body <text>, -F --body-file <read>, -T --template <text>, -a --assignee <text>
            -l --label <text>, -m --milestone <text>, -p --project <text>, -w --web
        edit: *edit
        comment: *comment
        close: {operands: text, options: "-c --comment <text>, -r --reason <text>"}
        reopen: {operands: text, options: -c --comment <text>}
        delete: {operands: text, options: --yes}
        list ls: *list
        view: *view
    release:
      commands:
        create new:
          operands: text glob...
          options: |
            -t --title <text>, -n --notes <text>, -F --notes-file <read>, --target <text>, -d --draft, -p --prerelease
            --generate-notes
        upload: {operands: text glob..., options: --clobber}
        download: {operands: text, options: "-D --dir <write>, -O --output <write>, -p --pattern <word>"}
        delete: {operands: text, options: "-y --yes, --cleanup-tag"}
        list ls: {}
    repo:
      commands:
        create new:
          operands: text
          options: -d --description <text>, -s --source <read>, --public, --private, --internal, --push, -c --clone
        edit: {operands: text, options: "-d --description <text>, --visibility <text>, --default-branch <text>"}
        delete: {operands: text, options: --yes}
        sync: {operands: text, options: "-b --branch <text>, -s --source <text>, --force"}
        list ls: {}
        deploy-key: &keys
          commands: {add: {operands: read}, delete: {}, list ls: {}}
    ssh-key: *keys
    gpg-key: *keys
    gist:
      commands:
        create new: {operands: glob..., options: "-d --desc <text>, -f --filename <text>, -p --public, -w --web"}
        list ls: {}
    secret: &settings
      commands:
        set:
          operands: text
          options: -b --body <text>, -f --env-file <read>, -e --env <text>, -o --org <text>, -r --repos <text>
        delete remove: {operands: text}
        list ls: {}
    variable: *settings
    auth:
      commands:
        status: {options: "-t --show-token, -h --hostname <text>, -a --active"}
        token: {options: "-h --hostname <text>, -u --user <text>"}
    workflow:
      commands:
        run: {operands: text, options: "-f --raw-field <text>, -F --field <read>, -r --ref <text>, --json"}
        list ls: {}
    run:
      commands: {list ls: {}, download: {options: -D --dir <write>}}
    search:
      commands: {"*": {operands: text...}}
    extension extensions ext:
      commands: {install: {}, remove uninstall: {}, list ls: {}}
    codespace cs:
      commands: {list ls: {}}
