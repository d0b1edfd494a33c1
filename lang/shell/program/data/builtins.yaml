# The shell's own commands.

echo: {read_only: always, options_first: true, operands: text..., options: "-n, -e, -E, ---"}
printf:
  # The shell's reader refuses -v and %n, which assign a variable.
  read_only: always
  options_first: true
  operands: text...
"true false :": {read_only: always, operands: text...}
"test [":
  # The operand of -v may have a subscript, in which bash runs command substitutions.
  read_only: listed
  syntax: words
  operands: read...
  options: |
    -v runs, -R runs, -a, -o, -n, -z, -NUMBER, -eq, -ne, -lt, -le, -gt, -ge, -nt, -ot, -ef
    -b, -c, -d, -e, -f, -g, -h, -k, -p, -r, -s, -u, -w, -x, -G, -L, -N, -O, -S
cd: {read_only: always, operands: dir, options: "-L, -P, -e"}
pushd: {read_only: always, operands: dir, options: -n}
popd dirs pwd: {read_only: always, operands: text...}
which whereis: {read_only: always, operands: text...}
type:
  # In cmd, it prints files.
  read_only: always
  operands: read...
"source .": {options_first: true, operands: read word...}
sh bash dash zsh ksh ash:
  syntax: exact
  options_first: true
  operands: read word...
  options: |
    -c runs (script word...), -s runs (word...), -o <text>, --rcfile --init-file <read> runs
    -e, -u, -x, -v, -n, -i, -l --login, --norc, --noprofile, --posix
kill:
  syntax: words
  operands: text...
  options: -9 -KILL -SIGKILL, -15 -TERM -SIGTERM, -1 -HUP -SIGHUP, -2 -INT -SIGINT, -0, -l
