# Programs that print, search and compare text.

cat:
  read_only: always
  operands: read...
  options: -A --show-all, -b --number-nonblank, -e, -E --show-ends, -n --number, -s --squeeze-blank, -t, -T, -u, -v
head:
  read_only: always
  operands: read...
  options: -NUMBER, -c --bytes <text>, -n --lines <text>, -q --quiet --silent, -v --verbose, -z --zero-terminated
tail:
  read_only: always
  operands: read...
  options: |
    -NUMBER, -c --bytes <text>, -n --lines <text>, -f, --follow [text], -F, -r, --pid <text>, --retry
    -s --sleep-interval <text>, -q --quiet --silent, -v --verbose, -z --zero-terminated
nl:
  read_only: always
  operands: read...
  options: |
    -b --body-numbering <text>, -i --line-increment <text>, -n --number-format <text>, -p --no-renumber
    -s --number-separator <text>, -v --starting-line-number <text>, -w --number-width <text>
wc:
  read_only: always
  operands: read...
  options: -c --bytes, -m --chars, -l --lines, -L --max-line-length, -w --words, --files0-from <read>
tac rev fold fmt expand unexpand tsort: {read_only: always, operands: read...}
column: {read_only: always, operands: read..., options: "-t --table, -s --separator <text>, -x"}
cut:
  read_only: always
  operands: read...
  options: |
    -b --bytes <text>, -c --characters <text>, -d --delimiter <text>, -f --fields <text>, -n, --complement
    -s --only-delimited, --output-delimiter <text>, -z --zero-terminated
paste: {read_only: always, operands: read..., options: "-d --delimiters <text>, -s --serial, -z --zero-terminated"}
join:
  read_only: always
  operands: read...
  options: -a <text>, -e <text>, -j <text>, -o <text>, -t <text>, -v <text>, -1 <text>, -2 <text>, -i --ignore-case
tr: {read_only: always, operands: text..., options: "-c -C --complement, -d --delete, -s --squeeze-repeats"}
sort:
  read_only: listed
  operands: read...
  options: |
    -o --output <write>, -T --temporary-directory <write>, --compress-program <word> runs
    -b --ignore-leading-blanks, -d --dictionary-order, -f --ignore-case, -g --general-numeric-sort, -i --ignore-nonprinting
    -M --month-sort, -h --human-numeric-sort, -n --numeric-sort, -R --random-sort, -V --version-sort, -r --reverse
    --sort <text>, -k --key <text>, -t --field-separator <text>, -c, -C, --check [text], -m --merge, -s --stable
    -u --unique, -z --zero-terminated, -S --buffer-size <text>, --batch-size <text>, --parallel <text>, --debug
    --random-source <read>, --files0-from <read>, --help, --version
uniq:
  # BSD's takes a word after the input for the output, even if it looks like an option.
  read_only: listed
  options_first: true
  operands: read write...
  options: |
    -c --count, -d --repeated, -D, --all-repeated [text], --group [text], -i --ignore-case, -u --unique
    -f --skip-fields <text>, -s --skip-chars <text>, -w --check-chars <text>, -z --zero-terminated, --help, --version
shuf:
  read_only: listed
  operands: read...
  options: |
    -o --output <write>, -e --echo (text...), -i --input-range <text>, -n --head-count <text>, -r --repeat
    --random-source <read>, -z --zero-terminated
grep egrep fgrep:
  read_only: always
  operands: text read...
  options: |
    -e --regexp <text> (read...), -f --file <read> (read...), --include <glob>, --exclude <text>, --exclude-dir <text>
    --exclude-from <read>, -E --extended-regexp, -F --fixed-strings, -G --basic-regexp, -P --perl-regexp
    -i -y --ignore-case, --no-ignore-case, -w --word-regexp, -x --line-regexp, -z --null-data, -s --no-messages
    -v --invert-match, -m --max-count <text>, -b --byte-offset, -n --line-number, --line-buffered, -H --with-filename
    -h --no-filename, --label <text>, -o --only-matching, -q --quiet --silent, --binary-files <text>, -a --text, -I
    -d --directories <text>, -D --devices <text>, -r --recursive, -R --dereference-recursive =--recursive
    -L --files-without-match, -l --files-with-matches, -c --count, -T --initial-tab, -Z --null, -U --binary
    -B --before-context <text>, -A --after-context <text>, -C <text>, -NUMBER, --group-separator <text>
    --no-group-separator, --color --colour [text], -V --version, --help
rg:
  read_only: listed
  syntax: exact
  operands: text read...
  options: |
    --pre <word> runs, --pre-glob <glob>, --hostname-bin <word> runs, --no-pre
    -e --regexp <text> (read...), -f --file <read> (read...), --files (read...), --type-list
    -g --glob <glob>, --iglob <glob>, --glob-case-insensitive, -t --type <text>, -T --type-not <text>
    --type-add <glob>, --type-clear <text>, --ignore-file <read>, -d --max-depth --maxdepth <text>, --max-filesize <text>
    -. --hidden, --no-hidden, -u --unrestricted, -L --follow, --one-file-system, --binary, -a --text, -z --search-zip
    --no-ignore, --no-ignore-dot, --no-ignore-exclude, --no-ignore-files, --no-ignore-global, --no-ignore-parent
    --no-ignore-vcs, --no-require-git, --no-config, --no-messages, --no-ignore-messages
    -s --case-sensitive, -i --ignore-case, -S --smart-case, -F --fixed-strings, -v --invert-match, -w --word-regexp
    -x --line-regexp, -U --multiline, --multiline-dotall, -P --pcre2, --engine <text>, --no-unicode, --crlf, --null-data
    -E --encoding <text>, -m --max-count <text>, -j --threads <text>, --mmap, --no-mmap, --stop-on-nonmatch
    --dfa-size-limit <text>, --regex-size-limit <text>
    -A --after-context <text>, -B --before-context <text>, -C --context <text>, --context-separator <text>
    --no-context-separator, --field-context-separator <text>, --field-match-separator <text>, --path-separator <text>
    -b --byte-offset, --column, --no-column, --color <text>, --colors <text>, --heading, --no-heading, -p --pretty
    -n --line-number, -N --no-line-number, -M --max-columns <text>, --max-columns-preview, -0 --null, -o --only-matching
    --passthru --passthrough, -q --quiet, -r --replace <text>, --sort <text>, --sortr <text>, --sort-files, --trim
    --vimgrep, -H --with-filename, -I --no-filename, --line-buffered, --block-buffered, --include-zero
    -c --count, --count-matches, -l --files-with-matches, --files-without-match, --json, --stats, --debug
    -h --help, -V --version
sed gsed:
  # BSD's -i takes the next word as its suffix, which then counts as the script, and the script as a written file.
  read_only: listed
  operands: sed read...
  options: |
    -e --expression <sed> (read...), -f --file <read> runs (read...), -i -I --in-place [text] writes
    -n --quiet --silent, -E -r --regexp-extended, -s --separate, -u --unbuffered, -z --null-data, --line-length <text>
    --posix, --debug, --sandbox, --follow-symlinks, --help, --version
awk gawk mawk nawk:
  read_only: listed
  options_first: true
  operands: awk read...
  options: |
    -F <text>, -v <read>, -f <read> runs (read...), --version
    -e --source <awk> runs (read...), --file <read> runs (read...), -E --exec <read> runs (read...)
    -i --include <read> writes runs, -l --load <read> runs
yq:
  operands: text read...
  options: -i --inplace writes
  skip: eval e
  commands:
    eval-all ea: {operands: text read...}
jq:
  read_only: always
  syntax: exact
  operands: text read...
  options: |
    -f --from-file (read...), --arg <text> <text>, --argjson <text> <text>, --slurpfile <text> <read>
    --rawfile <text> <read>, --argfile <text> <read>, --run-tests (read...), -L <read>, --indent <text>, --args, --jsonargs
    -c --compact-output, -n --null-input, -e --exit-status, -s --slurp, -r --raw-output, -j --join-output, --raw-output0
    -a --ascii-output, -R --raw-input, -C --color-output, -M --monochrome-output, -S --sort-keys, --tab, --stream, --seq
    --unbuffered
diff:
  read_only: always
  operands: read...
  options: |
    -q --brief, -s --report-identical-files, -c, -C <text>, --context [text], -u, -U <text>, --unified [text]
    -y --side-by-side, -W --width <text>, --suppress-common-lines, -p --show-c-function, -F --show-function-line <text>
    --label <text>, -r --recursive, -N --new-file, -x --exclude <text>, -X --exclude-from <read>, --from-file <read>
    --to-file <read>, -i --ignore-case, -b --ignore-space-change, -w --ignore-all-space, -B --ignore-blank-lines
    -I --ignore-matching-lines <text>, -a --text, --strip-trailing-cr, -d --minimal, --color [text]
cmp:
  read_only: always
  operands: read...
  options: -b --print-bytes, -i --ignore-initial <text>, -l --verbose, -n --bytes <text>, -s --quiet --silent
comm: {read_only: always, operands: read..., options: "-1, -2, -3"}
md5sum sha1sum sha224sum sha256sum sha384sum sha512sum b2sum shasum:
  read_only: always
  operands: read...
  options: -b --binary, -c --check, -t --text, --tag, --quiet, --status
cksum sum: {read_only: always, operands: read...}
md5: {read_only: always, operands: read..., options: "-q, -r"}
od:
  read_only: always
  operands: read...
  options: -a, -b, -c, -d, -o, -x, -v, -A <text>, -t <text>, -N <text>, -j <text>
hexdump: {read_only: always, operands: read..., options: "-b, -c, -C, -d, -o, -x, -v, -n <text>, -s <text>"}
strings: {read_only: always, operands: read..., options: "-a, -n <text>, -t <text>"}
xxd:
  read_only: listed
  syntax: words
  options_first: true
  operands: read write...
  options: |
    -a, -b, -C, -E, -e, -i, -p -ps, -r, -d, -u, -c -cols <text>, -g <text>, -l -len <text>, -o <text>, -s -seek <text>
base64 base32:
  # On macOS, -i names the input, and -o an output.
  read_only: listed
  operands: read...
  options: -d -D --decode, -w --wrap <text>, --ignore-garbage, -o --output <write>
zcat gzcat bzcat xzcat:
  read_only: listed
  operands: read...
less more:
  operands: read...
  options: -o --log-file <write>, -O --LOG-FILE <write>, -N, -R, -S, -F, -X
