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
  options: |
    -s --set <text> writes, -u --utc --universal, -d --date <text>, -r --reference <read>, -I --iso-8601 [text]
    -R --rfc-email, --rfc-3339 <text>, -v <text>, -j, --help, --version
ps:
  # Without a dash, e prints environments. On Linux, so does -e beside an option that makes ps fall back on that style.
  read_only: listed
  options: -A, -e, -f, -w
  commands:
    aux auxw auxww auxf ax axw axww axu:
      read_only: listed
      options: --sort <text>, --no-headers
pgrep: {read_only: listed, operands: text, options: "-f --full, -l, -a, -x --exact, -i, -n, -o, -c, -u <text>, -P <text>"}
