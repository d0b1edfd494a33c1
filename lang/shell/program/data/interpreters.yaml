# Interpreters, test runners and databases' clients.

python pypy:
  syntax: exact
  options_first: true
  operands: read word...
  options: |
    -c <code> runs (word...), -m <argv> runs, -W <text>, -X <word>, --check-hash-based-pycs <text>
    -b, -B, -d, -E, -i, -I, -O, -P, -q, -s, -S, -u, -v, -x, -V --version, -h --help
node nodejs:
  syntax: words
  options_first: true
  operands: read word...
  options: |
    -e --eval <code> runs (word...), -pe <code> runs =--eval (word...), -p --print runs (code word...)
    -r --require <read> runs, --import <read> runs, --loader --experimental-loader <read> runs, --env-file <read>
    --input-type <text>, -C --conditions <text>, -c --check, -i --interactive, --test, --watch, --no-warnings
    --enable-source-maps, --inspect [text], --inspect-brk [text], -v --version
perl:
  # The digits after -0 and -l count as options of their own, so that -0777pe is read to its end.
  syntax: exact
  options_first: true
  operands: read word...
  options: |
    -e -E <code> runs (word...), -i [text] writes, -I <read>, -M -m [code] runs, -F [text], -x [dir]
    -a, -c, -l, -n, -p, -s, -t, -T, -v, -w, -W, -0, -1, -2, -3, -4, -5, -6, -7
ruby:
  syntax: exact
  options_first: true
  operands: read word...
  options: |
    -e <code> runs (word...), -i [text] writes, -I <read>, -r <read> runs, -C <dir>, -E --encoding <text>, -F [text]
    -S runs (argv), -a, -c, -l, -n, -p, -s, -v, -w
php:
  syntax: exact
  options_first: true
  operands: read word...
  options: |
    -r --run <code> runs (word...), -B --process-begin <code> runs, -R --process-code <code> runs
    -E --process-end <code> runs, -f --file <read> (word...), -c --php-ini <read>, -d --define <word>
    -S --server <text>, -t --docroot <read>, -l --syntax-check, -n --no-php-ini, -v --version
pytest py.test:
  syntax: exact
  operands: read...
  options: |
    -k <text>, -m <text>, -p <text> runs, -c --config-file <read>, -o --override-ini <word>, -W --pythonwarnings <text>
    -r <text>, --tb <text>, --maxfail <text>, --durations <text>, --color <text>, --capture <text>, --deselect <text>
    --ignore <text>, --ignore-glob <text>, --rootdir <read>, --basetemp <write>, --junit-xml --junitxml <write>
    --log-file <write>, -x --exitfirst, -s, -v --verbose, -q --quiet, -l --showlocals, --lf --last-failed
    --ff --failed-first, --co --collect-only, --no-header, --disable-warnings, --doctest-modules, --pyargs, --pdb

psql:
  operands: text...
  options: |
    -c --command <code> runs, -f --file <read> runs, -o --output <write>, -L --log-file <write>, -d --dbname <text>
    -h --host <text>, -p --port <text>, -U --username <text>, -v --set --variable <read>, -P --pset <text>
    -F --field-separator <text>, -l --list, -X --no-psqlrc, -1 --single-transaction, -q --quiet, -A --no-align
    -t --tuples-only, -x --expanded, --csv, -w --no-password, -W --password
mysql mariadb:
  operands: text
  options: |
    -e --execute <code> runs, --init-command <code> runs, --tee <write>, --pager [script] runs, -D --database <text>
    -h --host <text>, -P --port <text>, -u --user <text>, -p --password [text], -S --socket <word>
    --defaults-file [read], --defaults-extra-file [read], -B --batch, -N --skip-column-names, -s --silent, -t --table
sqlite3:
  syntax: words
  operands: word code...
  options: |
    -cmd <code> runs, -init <read> runs, -separator <text>, -newline <text>, -nullvalue <text>, -readonly, -safe, -bail
    -batch, -header, -noheader, -csv, -json, -column, -line, -list, -table, -box, -markdown
