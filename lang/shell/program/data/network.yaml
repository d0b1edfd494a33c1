# Programs that talk to other machines.

ssh:
  # Options may also follow the host, which is therefore read as a subcommand.
  global: |
    -i <key>, -F <read> runs, -o <word> runs, -E <write>, -S <word>, -I <read> runs, -p <text>, -l <text>, -J <text>
    -L <word>, -R <word>, -D <text>, -W <text>, -w <text>, -B <text>, -b <text>, -c <text>, -e <text>, -m <text>
    -O <text>, -Q <text>, -4, -6, -A, -a, -C, -f, -G, -g, -K, -k, -M, -N, -n, -q, -s, -T, -t, -V, -v, -X, -x, -Y, -y
  commands:
    "*": {options_first: true, operands: script...}
scp:
  operands: read... destination
  options: |
    -i <key>, -F <read> runs, -o <word> runs, -S <word> runs, -D <word> runs, -P <text>, -J <text>, -c <text>, -l <text>
    -X <text>, -3, -4, -6, -A, -B, -C, -O, -p, -q, -R, -r, -T, -v
sftp:
  options: |
    -i <key>, -F <read> runs, -o <word> runs, -S <word> runs, -D <script> runs, -b <read>, -P <text>, -J <text>
    -4, -6, -A, -a, -C, -f, -N, -p, -q, -r, -v
ssh-add:
  operands: key...
  options: -t <text>, -E <text>, -c, -D, -d, -k, -l, -L, -q, -v, --apple-use-keychain
ssh-keygen:
  options: |
    -f <word>, -t <text>, -b <text>, -C <text>, -N <text>, -P <text>, -F <text>, -R <text>, -E <text>, -m <text>
    -l, -p, -q, -v, -y
rsync:
  syntax: exact
  operands: read... destination
  options: |
    -e --rsh <script> runs, --rsync-path <script> runs, --remove-source-files writes, --password-file <key>
    --exclude <text>, --include <glob>, -f --filter <read>, --exclude-from <read>, --include-from <read>
    --files-from <read>, --log-file <write>, --backup-dir <write>, -T --temp-dir <write>, --link-dest <read>
    --chmod <text>, --chown <text>, --port <text>, --timeout <text>, --bwlimit <text>, --info <text>
    --delete, --del --delete-during =--delete, --delete-before =--delete, --delete-after =--delete
    --delete-delay =--delete, --delete-excluded =--delete, -r --recursive, -a --archive =--recursive, -v --verbose
    -q --quiet, -z --compress, -n --dry-run, -u --update, -c --checksum, -l --links, -L --copy-links, -p --perms
    -t --times, -R --relative, -H --hard-links, -i --itemize-changes, -h --human-readable, -P
    --progress, --partial, --stats
curl:
  options: |
    -o --output <write>, --output-dir <write>, -O --remote-name, -J --remote-header-name, --create-dirs
    -D --dump-header <write>, -c --cookie-jar <write>, --trace <write>, --trace-ascii <write>, --stderr <write>
    -d --data <read>, --data-ascii <read> =--data, --data-binary <read> =--data, --data-urlencode <read> =--data
    --data-raw <text> =--data, --json <read> =--data, -F --form <read>, --form-string <text> =--form
    -T --upload-file <read>, -H --header <read>, -b --cookie <read>, -K --config <read>, --url <word>, --url-query <read>
    -w --write-out <word>, --unix-socket <word>, -n --netrc, --netrc-file <key>, -E --cert <key>, --key <key>
    --cacert <key>, -X --request <text>, -u --user <text>, --oauth2-bearer <text>, -A --user-agent <text>
    -e --referer <text>, -x --proxy <text>, -U --proxy-user <text>, --noproxy <text>, --resolve <text>, --proto <text>
    --connect-to <text>, -m --max-time <text>, --connect-timeout <text>, --retry <text>, --retry-delay <text>
    --max-redirs <text>, --limit-rate <text>, -r --range <text>, -C --continue-at <text>, -z --time-cond <read>
    -s --silent, -S --show-error, -f --fail, --fail-with-body, -L --location, -k --insecure, -I --head, -i --include
    -v --verbose, -G --get, -g --globoff, -N --no-buffer, -q --disable, -# --progress-bar
    --compressed, -4 --ipv4, -6 --ipv6
wget:
  options: |
    -O --output-document <write>, -P --directory-prefix <write>, -o --output-file <write>, -a --append-output <write>
    --save-cookies <write>, --load-cookies <read>, -i --input-file <read>, --post-file <read>, --body-file <read>
    --post-data <text>, --body-data <text>, --method <text>, --header <text>, -e --execute <word> runs, --config <read> runs
    --use-askpass <word> runs, --certificate <key>, --private-key <key>, --ca-certificate <key>, --user <text>
    --password <text>, -U --user-agent <text>, -T --timeout <text>, -t --tries <text>, -l --level <text>, -n <text>
    -q --quiet, -v --verbose, -c --continue, -r --recursive, -m --mirror =--recursive, -N --timestamping
    -S --server-response, --spider, --no-check-certificate
