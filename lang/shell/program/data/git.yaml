git:
  read_only: listed
  options: |
    -C <dir> harmless, -P --no-pager harmless, --no-optional-locks harmless, --no-advice harmless, --no-lazy-fetch harmless
    --literal-pathspecs harmless, --glob-pathspecs harmless, --noglob-pathspecs harmless, --icase-pathspecs harmless
    --no-literal-pathspecs harmless, --no-replace-objects harmless, -v --version
    -c <word> runs, --config-env <word> runs, --exec-path [word] runs, -p --paginate runs, -h --help runs
    --git-dir <word> runs, --work-tree <word> runs, --bare runs, --shallow-file <word>
    --namespace <word>, --super-prefix <word>, --attr-source <word>
  commands:

    # Looking at changes and history.
    status:
      read_only: always
      operands: glob...
      options: |
        -v --verbose, -s --short, -b --branch, --show-stash, --ahead-behind, --porcelain [text], --long, -z --null
        -u --untracked-files [text], --ignored [text], --ignore-submodules [text], --column [text], --no-renames
        -M --find-renames [text]
    diff:
      read_only: listed
      syntax: exact
      operands: glob...
      options: --cached --staged, --merge-base, --no-index, -NUMBER, --base, --ours, --theirs, --cc, -c
      global: &diff |
        --output <write>, --ext-diff runs, --no-ext-diff, --textconv runs, --no-textconv
        -p -u --patch, -s --no-patch, -U --unified [text], -W --function-context, --inter-hunk-context <text>
        --raw, --patch-with-raw, --patch-with-stat, --stat [text], --numstat, --shortstat, --compact-summary, --summary
        --stat-width <text>, --stat-name-width <text>, --stat-graph-width <text>, --stat-count <text>
        -X --dirstat [text], --dirstat-by-file [text], --cumulative, --name-only, --name-status, --check, -z
        --binary, --full-index, --abbrev [text], --no-abbrev, --color [text], --no-color, --ws-error-highlight <text>
        --color-moved [text], --no-color-moved, --color-moved-ws <text>, --color-words [text], --word-diff [text]
        --word-diff-regex <text>, --src-prefix <text>, --dst-prefix <text>, --line-prefix <text>, --no-prefix
        --default-prefix, --output-indicator-new <text>, --output-indicator-old <text>, --output-indicator-context <text>
        -B --break-rewrites [text], -M --find-renames [text], -C --find-copies [text], --find-copies-harder, --no-renames
        -D --irreversible-delete, --rename-empty, --no-rename-empty, --follow, -l <text>, --diff-filter <text>
        --minimal, --patience, --histogram, --diff-algorithm <text>, --anchored <text>
        --indent-heuristic, --no-indent-heuristic, -w --ignore-all-space, -b --ignore-space-change, --ignore-space-at-eol
        --ignore-cr-at-eol, --ignore-blank-lines, -I --ignore-matching-lines <text>
        --relative [read], --no-relative, -a --text, -R, --exit-code, --quiet
        --ignore-submodules [text], --submodule [text]
        --ita-invisible-in-index, --ita-visible-in-index, -S <text>, -G <text>, --pickaxe-all, --pickaxe-regex
        --find-object <text>, -O <read>, --rotate-to <read>, --skip-to <read>
    log: &log
      read_only: listed
      reparses: true
      syntax: exact
      operands: glob...
      global: *diff
      options: |
        -NUMBER, -n --max-count <text>, --skip <text>, --since --after <text>, --until --before <text>
        --author <text>, --committer <text>, --grep <text>, --grep-reflog <text>, --all-match, --invert-grep
        -i --regexp-ignore-case, --basic-regexp, -E --extended-regexp, -F --fixed-strings, -P --perl-regexp
        --all, --branches [text], --tags [text], --remotes [text], --glob <text>, --exclude <text>, --reflog, --not, --stdin
        --merges, --no-merges, --min-parents [text], --max-parents [text], --first-parent, --merge, --boundary
        --cherry, --cherry-mark, --cherry-pick, --left-only, --right-only, --left-right, -g --walk-reflogs
        --simplify-by-decoration, --simplify-merges, --full-history, --dense, --sparse, --show-pulls, --remove-empty
        --ancestry-path [text], --date-order, --author-date-order, --topo-order, --reverse, --no-walk [text], --do-walk
        --pretty [text], --format [text], --oneline, --abbrev-commit, --no-abbrev-commit, --encoding <text>, --date <text>
        --relative-date, --expand-tabs [text], --no-expand-tabs, --notes [text], --no-notes, --no-show-signature
        --parents, --children, --graph, --show-linear-break [text], --count, --objects, --timestamp, --log-size
        --decorate [text], --no-decorate, --decorate-refs <text>, --decorate-refs-exclude <text>, --source
        --mailmap --use-mailmap, --no-mailmap --no-use-mailmap, --full-diff, -L <read>, -q
        -m, -c, --cc, -r, -t, --root, --no-commit-id, --no-diff-merges, --diff-merges <text>
    show: *log
    whatchanged: *log
    rev-list: *log
    diff-tree: *log
    diff-index: {read_only: listed, syntax: exact, operands: glob..., global: *diff, options: "--cached, --merge-base, -m"}
    diff-files: {read_only: listed, syntax: exact, operands: glob..., global: *diff, options: -q}
    range-diff:
      read_only: listed
      syntax: exact
      operands: glob...
      global: *diff
      options: --creation-factor <text>, --no-dual-color, --left-only, --right-only, --no-notes
    shortlog:
      read_only: listed
      syntax: exact
      operands: glob...
      options: |
        -c --committer, -n --numbered, -s --summary, -e --email, -w [text], --group <text>, --output <write>, -NUMBER
        --all, --branches [text], --tags [text], --remotes [text], --merges, --no-merges, --first-parent, --format [text]
        --since --after <text>, --until --before <text>, --author <text>, --grep <text>, --max-count <text>
    blame annotate:
      read_only: listed
      syntax: exact
      operands: read...
      options: |
        -L <text>, -b, -c, -t, -l, -s, -w, -C [text], -M [text], -f --show-name, -n --show-number, -e --show-email
        -p --porcelain, --line-porcelain, --incremental, --root, --show-stats, --progress, --no-progress, --minimal
        --ignore-rev <text>, --ignore-revs-file <read>, -S <read>, --contents <read>, --color-lines, --color-by-age
        --abbrev [text], --date <text>, --since <text>, --first-parent, --reverse, --output <write>
    grep:
      read_only: listed
      operands: text glob...
      options: |
        -e <text> (glob...), -f <read> (glob...), -O --open-files-in-pager [script] runs, --textconv runs, --no-textconv
        --cached, --no-index, --untracked, --exclude-standard, --no-exclude-standard, --recurse-submodules
        -v --invert-match, -i --ignore-case, -w --word-regexp, -a --text, -I, -r --recursive, --max-depth <text>
        -E --extended-regexp, -G --basic-regexp, -F --fixed-strings, -P --perl-regexp, -n --line-number, --column, -h, -H
        --full-name, -l --files-with-matches --name-only, -L --files-without-match, -z --null, -o --only-matching
        -c --count, --color [text], --no-color, --break, --heading, -p --show-function, -W --function-context, -NUMBER
        -C --context <text>, -B --before-context <text>, -A --after-context <text>, -m --max-count <text>
        --threads <text>, --and, --or, --not, -q --quiet, --all-match
    ls-files:
      read_only: always
      operands: glob...
      options: |
        -z, -t, -v, -f, -c --cached, -d --deleted, -m --modified, -o --others, -i --ignored, -s --stage, -k --killed
        -u --unmerged, --directory, --eol, -x --exclude <text>, -X --exclude-from <read>, --exclude-per-directory <read>
        --exclude-standard, --full-name, --recurse-submodules, --error-unmatch, --with-tree <text>, --format <text>
    ls-tree:
      read_only: always
      operands: read...
      options: -d, -r, -t, -z, -l --long, --name-only, --full-name, --full-tree, --format <text>, --abbrev [text]
    cat-file:
      read_only: listed
      operands: read...
      options: |
        -e, -p, -t, -s, -z, --batch [text], --batch-check [text], --batch-all-objects, --buffer, --unordered
        --follow-symlinks, --mailmap --use-mailmap, --textconv runs, --filters runs, --path <read>
    rev-parse:
      read_only: always
      syntax: exact
      operands: read...
      options: |
        --verify, -q --quiet, --short [text], --abbrev-ref [text], --symbolic-full-name, --show-toplevel, --show-prefix
        --git-dir, --git-common-dir, --absolute-git-dir, --is-inside-work-tree
    describe:
      read_only: always
      operands: text...
      options: |
        --contains, --all, --tags, --long, --first-parent, --abbrev [text], --exact-match, --candidates <text>
        --match <text>, --exclude <text>, --always, --dirty [text], --broken [text]
    for-each-ref:
      read_only: always
      operands: text...
      options: |
        --count <text>, --format <text>, --sort <text>, --points-at <text>, --merged <text>, --no-merged <text>
        --contains <text>, --no-contains <text>
    check-ignore:
      read_only: always
      operands: text...
      options: -q --quiet, -v --verbose, --stdin, -z, -n --non-matching, --no-index
    check-attr: {read_only: always, operands: text..., options: "-a --all, --cached, --stdin, -z"}
    merge-base:
      read_only: always
      operands: text...
      options: -a --all, --octopus, --independent, --is-ancestor, --fork-point
    name-rev: {read_only: always, operands: text..., options: "--name-only, --tags, --refs <text>, --exclude <text>"}
    show-ref: {read_only: always, operands: text...}
    show-branch: {read_only: always, operands: text...}
    cherry: {read_only: always, operands: text..., options: -v --verbose}
    count-objects: {read_only: always, options: "-v --verbose, -H --human-readable"}
    check-ref-format: {read_only: always, operands: text...}
    version: {read_only: always}
    hash-object:
      read_only: listed
      operands: read...
      options: -t <text>, -w writes, --stdin, --no-filters, --literally, --path <text>
    fsck:
      read_only: listed
      operands: text...
      options: |
        -v --verbose, --unreachable, --dangling, --no-dangling, --tags, --root, --cache, --no-reflogs, --full, --strict
        --connectivity-only, --progress, --no-progress, --name-objects, --lost-found writes
    difftool:
      operands: glob...
      options: -x --extcmd <script> runs, -t --tool <text> runs, -d --dir-diff, -y --no-prompt, -g --gui

    # Changing the index and the working tree.
    add stage:
      operands: glob...
      options: |
        -n --dry-run, -v --verbose, -i --interactive, -p --patch, -e --edit, -f --force, -u --update, --renormalize
        -N --intent-to-add, -A --all --no-ignore-removal, --ignore-removal --no-all, --refresh, --ignore-errors
        --ignore-missing, --sparse, --chmod <text>, --pathspec-from-file <read>, --pathspec-file-nul
    rm:
      operands: write...
      options: |
        -n --dry-run, -q --quiet, -f --force, -r, --ignore-unmatch, --sparse, --cached (read...)
        --pathspec-from-file <read>, --pathspec-file-nul
    mv:
      operands: write... destination
      options: -v --verbose, -n --dry-run, -f --force, -k, --sparse
    reset:
      operands: read...
      options: |
        -q --quiet, --refresh, --no-refresh, --mixed, --soft, --hard, --merge, --keep, --recurse-submodules [text]
        --no-recurse-submodules, -p --patch, -N --intent-to-add, --pathspec-from-file <read>, --pathspec-file-nul
    clean:
      operands: write...
      options: -q --quiet, -n --dry-run, -f --force, -i --interactive, -d, -e --exclude <text>, -x, -X
    checkout:
      options: |
        -b <text>, -B <text> =-b, --orphan <text>, -l, --guess, --no-guess, --overlay, --no-overlay, -q --quiet
        --recurse-submodules [text], --no-recurse-submodules, --progress, --no-progress, -m --merge, --conflict <text>
        -d --detach, -t --track [text], --no-track, -f --force, --overwrite-ignore, --no-overwrite-ignore
        --ignore-other-worktrees, -2 --ours, -3 --theirs, -p --patch, --ignore-skip-worktree-bits
        --pathspec-from-file <read>, --pathspec-file-nul
    switch:
      operands: text...
      options: |
        -c --create <text>, -C --force-create <text> =--create, --orphan <text>, --guess, --no-guess
        -f --force --discard-changes, -q --quiet, --recurse-submodules [text], --no-recurse-submodules
        --progress, --no-progress, -m --merge, --conflict <text>, -d --detach, -t --track [text], --no-track
        --overwrite-ignore, --no-overwrite-ignore, --ignore-other-worktrees
    restore:
      operands: write...
      options: |
        -s --source <text>, -S --staged, -W --worktree, --ignore-unmerged, --overlay, --no-overlay, -q --quiet
        --recurse-submodules [text], --no-recurse-submodules, --progress, --no-progress, -m --merge, --conflict <text>
        -2 --ours, -3 --theirs, -p --patch, --ignore-skip-worktree-bits, --pathspec-from-file <read>, --pathspec-file-nul
    stash:
      options: &stash |
        -m --message <text>, -k --keep-index, --no-keep-index, -S --staged, -p --patch, -q --quiet
        -u --include-untracked, -a --all =--include-untracked, --pathspec-from-file <read>, --pathspec-file-nul
      commands:
        push: {options: *stash}
        save:
          operands: text...
          options: |
            -m --message <text>, -k --keep-index, --no-keep-index, -S --staged, -p --patch, -q --quiet
            -u --include-untracked, -a --all =--include-untracked
        list:
          # It drops a -- before it hands its words to `git log`, and with this syntax a -- ends nothing.
          read_only: listed
          reparses: true
          syntax: words
          operands: text...
          options: |
            -NUMBER, -n --max-count <text>, --since --after <text>, --until --before <text>, --grep <text>, --date <text>
            --oneline, --pretty [text], --format [text], --relative-date, --color [text], --no-color
            -p --patch, --stat [text], --numstat, --shortstat, --name-only, --name-status
        show:
          # It sorts its words into options and operands first, so no option takes the next word.
          read_only: listed
          syntax: exact
          operands: text...
          options: |
            -u --include-untracked, --only-untracked, -p --patch, -U --unified [text], --stat [text], --numstat
            --shortstat, --name-only, --name-status, --color [text], --no-color, -w --ignore-all-space, --no-ext-diff
            --output [write] writes, --ext-diff runs
        pop: {operands: text, options: "-q --quiet, --index"}
        apply: {operands: text, options: "-q --quiet, --index"}
        drop: {operands: text, options: -q --quiet}
        clear: {}
        branch: {operands: text...}
        create: {operands: text...}
        store: {operands: text, options: "-m --message <text>, -q --quiet"}
    apply:
      operands: read...
      options: |
        --exclude <text>, --include <word>, -p <text>, -C <text>, --stat, --numstat, --summary, --check, --index, --cached
        -N --intent-to-add, --unsafe-paths, --apply, -3 --3way, --build-fake-ancestor <write>, -z, --whitespace <text>
        --ignore-space-change --ignore-whitespace, -R --reverse, --reject, -v --verbose, -q --quiet, --recount
        --directory <write>, --allow-empty
    update-index:
      options: |
        --add, --remove, --force-remove, --refresh, --chmod <text>, --assume-unchanged, --no-assume-unchanged
        --skip-worktree, --no-skip-worktree, --index-version <text>, -q
    checkout-index: {options: "-a --all, -f --force, -u --index, -q --quiet, --prefix <write>, --stage <text>"}
    read-tree: {options: "-m, -u, -i, --reset, --empty, -n --dry-run, --prefix <word>, --index-output <write>"}
    sparse-checkout:
      commands: {init: {}, list: {}, set: {}, add: {}, reapply: {}, disable: {}}

    # Making and rewriting commits.
    commit:
      operands: glob...
      options: |
        -m --message <text>, -F --file <read>, -t --template <read>, --author <text>, --date <text>, --trailer <text>
        -c --reedit-message <text>, -C --reuse-message <text>, --fixup <text>, --squash <text>, --cleanup <text>
        -q --quiet, -v --verbose, --reset-author, -s --signoff, --no-signoff, -e --edit, --no-edit, --status, --no-status
        -S --gpg-sign [text], --no-gpg-sign, -a --all, -i --include, --interactive, -p --patch, -o --only
        -n --no-verify, --verify, --dry-run, --short, --branch, --ahead-behind, --porcelain, --long, -z --null
        --amend, --no-post-rewrite, -u --untracked-files [text], --allow-empty, --allow-empty-message
        --pathspec-from-file <read>, --pathspec-file-nul
    merge:
      operands: text...
      options: |
        -m --message <text>, -F --file <read>, -s --strategy <text>, -X --strategy-option <text>, --cleanup <text>
        --into-name <text>, -n --no-stat, --stat, --log [text], --squash, --commit, --no-commit, -e --edit, --no-edit
        --ff, --no-ff, --ff-only, --verify-signatures, -v --verbose, -q --quiet, --abort, --quit, --continue
        --allow-unrelated-histories, -S --gpg-sign [text], --no-gpg-sign, --autostash, --signoff, --verify, --no-verify
    rebase:
      operands: text...
      options: |
        -x --exec <script> runs, --onto <text>, -s --strategy <text>, -X --strategy-option <text>, -C <text>
        --whitespace <text>, --empty <text>, -S --gpg-sign [text], --no-gpg-sign, -r --rebase-merges [text]
        --keep-base, --no-verify, --verify, -q --quiet, -v --verbose, -n --no-stat, --stat, --signoff
        --committer-date-is-author-date, --reset-author-date --ignore-date, --ignore-whitespace
        -f --force-rebase --no-ff, --continue, --skip, --abort, --quit, --edit-todo, --show-current-patch
        --apply, -m --merge, -i --interactive, --rerere-autoupdate, --no-rerere-autoupdate, -k --keep-empty, --no-keep-empty
        --autosquash, --no-autosquash, --update-refs, --no-update-refs, --autostash, --no-autostash, --allow-empty-message
        --fork-point, --no-fork-point, --root, --reschedule-failed-exec, --reapply-cherry-picks, --no-reapply-cherry-picks
    cherry-pick:
      operands: text...
      options: -x, --ff, --allow-empty, --allow-empty-message, --keep-redundant-commits
      global: &sequencer |
        --quit, --continue, --abort, --skip, --cleanup <text>, -n --no-commit, -e --edit, --no-edit, -s --signoff
        -m --mainline <text>, --strategy <text>, -X --strategy-option <text>, -S --gpg-sign [text], --no-gpg-sign
    revert: {operands: text..., global: *sequencer}
    am:
      operands: read...
      options: |
        -i --interactive, -3 --3way, -q --quiet, -s --signoff, -k --keep, --quoted-cr <text>, --whitespace <text>
        --directory <write>, --exclude <text>, --include <word>, -C <text>, -p <text>, --patch-format <text>, --reject
        --continue -r --resolved, --skip, --abort, --quit, --empty <text>, -S --gpg-sign [text]
    filter-branch:
      syntax: exact
      options: |
        --setup <script> runs, --env-filter <script> runs, --tree-filter <script> runs, --index-filter <script> runs
        --parent-filter <script> runs, --msg-filter <script> runs, --commit-filter <script> runs
        --tag-name-filter <script> runs, --subdirectory-filter <word>, --original <text>, -d <write>
        --state-branch <text>, -f --force, --prune-empty
    bisect:
      commands:
        run: {options_first: true, operands: argv}
        start: {}
        bad new: {}
        good old: {}
        skip: {}
        reset: {}
        log: {}
        replay: {operands: read}
        visualize view: {}
    notes:
      options: --ref <text>
      commands:
        list: {read_only: always, operands: text}
        show: {read_only: always, operands: text}
        add:
          operands: text
          options: -m --message <text>, -F --file <read>, -c --reedit-message <text>, -C --reuse-message <text>, -f --force
        append: {operands: text, options: "-m --message <text>, -F --file <read>"}
        copy: {}
        edit: {}
        merge: {}
        remove: {}
        prune: {}

    # Branches, tags and other references. An operand makes a branch or a tag, unless an option asks for a list.
    branch:
      read_only: listed
      options: |
        -l --list (text...), --contains <text> (text...), --no-contains <text> (text...), --points-at <text> (text...)
        --merged <text> (text...), --no-merged <text> (text...), --show-current, -a --all, -r --remotes
        -v --verbose, -q --quiet, --color [text], --no-color, --abbrev [text], --no-abbrev, --column [text], --no-column
        --sort <text>, --format <text>, -i --ignore-case, --omit-empty
        -d --delete writes, -D writes =--delete =--force, -m --move writes, -M writes =--move =--force
        -c --copy writes, -C writes =--copy =--force, -f --force writes, -t --track [text] writes, --no-track writes
        -u --set-upstream-to <text> writes, --set-upstream writes, --unset-upstream writes, --create-reflog writes
        --recurse-submodules writes, --edit-description writes runs
    tag:
      # -n asks for a list too, but not as -n-1.
      read_only: listed
      options: |
        -l --list (text...), -n [text], --contains <text> (text...), --no-contains <text> (text...)
        --merged <text> (text...), --no-merged <text> (text...), --points-at <text> (text...)
        --column [text], --no-column, --sort <text>, --format <text>, --color [text], -i --ignore-case, --omit-empty
        -d --delete writes, -f --force writes, -a --annotate writes, -m --message <text> writes, -F --file <read> writes
        -s --sign writes, --no-sign writes, -u --local-user <text> writes, --cleanup <text> writes, --trailer <text> writes
        --create-reflog writes, -e --edit writes runs, -v --verify runs
    update-ref:
      operands: text...
      options: -m <text>, -d, --no-deref, -z, --stdin, --create-reflog
    symbolic-ref:
      read_only: listed
      operands: text word
      options: -q --quiet, --short, --recurse, --no-recurse, -d --delete writes, -m <text> writes
    replace: {options: "-f --force, -d --delete, -l --list, -e --edit, -g --graft, --format <text>"}
    reflog:
      read_only: listed
      reparses: true
      options: -NUMBER, -n --max-count <text>, --all, --oneline, --date <text>, --format [text], --pretty [text]
      commands:
        show: *log
        list: {read_only: listed}
        exists: {read_only: listed, operands: text}
        expire:
          operands: text...
          options: |
            --expire <text>, --expire-unreachable <text>, --all, --single-worktree, --stale-fix, --rewrite, --updateref
            -n --dry-run, --verbose
        delete: {operands: text..., options: "--rewrite, --updateref, -n --dry-run, --verbose"}
        drop: {operands: text..., options: "--all, --single-worktree"}

    # Other repositories.
    push:
      operands: text refspec...
      options: |
        -f --force, --force-with-lease [text], --no-force-with-lease, --force-if-includes, --no-force-if-includes
        -d --delete, --prune =--delete, --mirror =--force =--delete =--all =--tags, --all --branches, --tags, --follow-tags
        -u --set-upstream, -n --dry-run, --porcelain, -v --verbose, -q --quiet, --progress, --no-progress
        --repo <text>, -o --push-option <text>, --receive-pack --exec <script> runs, --recurse-submodules <text>
        --no-recurse-submodules, --thin, --no-thin, --verify, --no-verify, --signed [text], --no-signed
        --atomic, --no-atomic, -4 --ipv4, -6 --ipv6
    fetch:
      operands: read text...
      options: |
        -j --jobs <text>, -m --multiple, -n --no-tags, -P --prune-tags, -u --update-head-ok, --atomic, --refetch, --prefetch
        --filter <text>
      global: &fetch |
        -v --verbose, -q --quiet, --all, --set-upstream, -a --append, --upload-pack <script> runs, -f --force, -t --tags
        -p --prune, --recurse-submodules [text], --dry-run, -k --keep, --progress, --depth <text>, --deepen <text>
        --shallow-since <text>, --shallow-exclude <text>, --unshallow, --refmap <text>, -o --server-option <text>
        --negotiation-tip <text>, -4 --ipv4, -6 --ipv6
    pull:
      operands: read text...
      global: *fetch
      options: |
        -r --rebase [text], --no-rebase, -n --no-stat, --stat, --squash, --commit, --no-commit, --edit, --no-edit
        --cleanup <text>, --ff, --no-ff, --ff-only, --verify, --no-verify, --autostash, -s --strategy <text>
        -X --strategy-option <text>, -S --gpg-sign [text], --allow-unrelated-histories, -j --jobs [text]
    clone:
      operands: read write
      options: |
        -v --verbose, -q --quiet, --progress, -n --no-checkout, --bare, --mirror =--bare, -l --local, -s --shared
        --recurse-submodules --recursive [text], -j --jobs <text>, --template <read> runs, --reference <read>
        --reference-if-able <read>, -o --origin <text>, -b --branch <text>, -u --upload-pack <script> runs, --depth <text>
        --shallow-since <text>, --shallow-exclude <text>, --single-branch, --no-tags, --shallow-submodules, --sparse
        --separate-git-dir <write>, -c --config <word> runs, --server-option <text>, --filter <text>, --bundle-uri <read>
    ls-remote:
      operands: read text...
      options: |
        -q --quiet, --upload-pack --exec <script> runs, -t --tags, --heads, --refs, --get-url, --sort <text>, --exit-code
        --symref, -o --server-option <text>
    remote:
      read_only: listed
      options: -v --verbose harmless
      commands:
        get-url: {read_only: always, operands: text, options: "--push, --all"}
        add:
          operands: text read
          options: -f --fetch, --tags, --no-tags, -t --track <text>, -m --master <text>, --mirror [text]
        remove rm: {operands: text}
        rename: {operands: text text, options: "--progress, --no-progress"}
        set-url: {operands: text read..., options: "--push, --add, --delete"}
        set-head: {operands: text text, options: "-a --auto, -d --delete"}
        set-branches: {operands: text..., options: --add}
        show: {operands: text..., options: -n}
        prune: {operands: text..., options: -n --dry-run}
        update: {operands: text..., options: -p --prune}
    submodule:
      options: -q --quiet harmless, --cached
      commands:
        status: {read_only: listed, operands: read..., options: "--cached, --recursive"}
        foreach: {options_first: true, operands: script..., options: "--recursive, -q --quiet"}
        add: {options: "-b --branch <text>, -f --force, --name <text>, --reference <read>, --depth <text>"}
        update:
          options: |
            --init, --remote, -N --no-fetch, -f --force, --checkout, --merge, --rebase, --recursive, --reference <read>
            --depth <text>, -j --jobs <text>
        deinit: {options: "-f --force, --all"}
        init: {}
        sync: {}
        summary: {}
        set-url: {}
        set-branch: {}
        absorbgitdirs: {}
    archive:
      operands: glob...
      options: |
        --format <text>, --prefix <text>, --add-file <read>, -o --output <write>, -v --verbose, -l --list, --remote <read>
        --exec <script> runs
    format-patch:
      syntax: exact
      operands: glob...
      options: |
        -o --output-directory <write>, --output <write>, --stdout, -NUMBER, -n --numbered, -s --signoff, --cover-letter
        -v --reroll-count <text>, --subject-prefix <text>, --to <text>, --cc <text>, --base <text>, --signature-file <read>
    bundle:
      commands: {create: {operands: write text...}, verify: {operands: read}, list-heads: {}, unbundle: {}}

    # The repository itself.
    init init-db:
      options: |
        --template <read> runs, --bare, --shared [text], -q --quiet, --separate-git-dir <write>
        -b --initial-branch <text>, --object-format <text>
    config:
      # A name alone is looked up, and a second operand sets it, even if that looks like an option.
      read_only: listed
      options_first: true
      operands: text word...
      global: |
        --global harmless, --system harmless, --local harmless, --worktree harmless, -f --file <word>, --blob <read>
        -t --type <text>, --bool, --int, --bool-or-int, --path, --expiry-date, --fixed-value, -z --null, --name-only
        --includes, --no-includes, --show-origin, --show-scope, --default <text>
      options: |
        --get (text...), --get-all (text...), --get-regexp (text...), --get-urlmatch (text...), -l --list
        --get-color (text...), --get-colorbool (text...)
        --add writes, --replace-all writes, --unset writes, --unset-all writes =--unset, --rename-section writes
        --remove-section writes, --comment <text> writes, -e --edit writes runs
      commands:
        get: {read_only: listed, operands: text, options: "--all, --regexp, --value <text>, --url <text>, --show-names"}
        list: {read_only: listed}
        set: {operands: text word, options: "--all, --append, --value <text>, --comment <text>"}
        unset: {same_as: git config --unset}
        rename-section: {same_as: git config --rename-section}
        remove-section: {same_as: git config --remove-section}
        edit: {same_as: git config --edit}
    worktree:
      commands:
        list: {read_only: always, options: "--porcelain, -v --verbose, -z, --expire <text>"}
        add:
          operands: write text
          options: |
            -f --force, -b <text>, -B <text> =-b, -d --detach, --checkout, --no-checkout, --lock, --reason <text>
            -q --quiet, --track, --no-track, --guess-remote, --orphan
        remove: {operands: write, options: -f --force}
        move: {operands: write destination, options: -f --force}
        prune: {options: "-n --dry-run, -v --verbose, --expire <text>"}
        lock: {options: --reason <text>}
        unlock: {}
        repair: {}
    gc: {options: "-q --quiet, --prune [text], --no-prune, --cruft, --aggressive, --auto, --force, --keep-largest-pack"}
    prune:
      operands: text...
      options: -n --dry-run, -v --verbose, --progress, --expire <text>, --exclude-promisor-objects
    repack: {options: "-a, -A, -d, -f, -F, -q --quiet, -l --local, --window <text>, --depth <text>, --expire-to <write>"}
    maintenance:
      commands: {run: {options: "--task <text>, --auto, --quiet"}, start: {}, stop: {}, register: {}, unregister: {}}
