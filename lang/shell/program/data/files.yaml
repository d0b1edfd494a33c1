# Programs that list, copy, change and pack files.

ls:
  read_only: always
  operands: read...
  options: |
    -a --all, -A --almost-all, -l, -h --human-readable, -d --directory, -R --recursive, -r --reverse, -t, -S, -1, -F
    -i --inode, -s --size, -L --dereference, -n, -p, -G, --color [text], --ignore <text>, --hide <text>, --sort <text>
    --time <text>, --time-style <text>, --full-time, -c, -u, -g, -o, -k, -H, -Z, -e, -O, -@
tree:
  # It takes the value of each joined option from the following words, so -Lo is not -L with the value o.
  read_only: listed
  syntax: words
  operands: read...
  options: |
    -o <write>, -R writes, -L <text>, -P <glob>, -I <text>, --filelimit <text>, --charset <text>, --sort <text>
    --timefmt <text>, -a, -d, -l, -f, -x, -q, -N, -Q, -p, -u, -g, -s, -h, -D, -F, -v, -t, -c, -U
    -r, -i, -A, -S, -n, -C, -J, -X
    --gitignore, --ignore-case, --matchdirs, --prune, --noreport, --si, --du, --inodes, --dirsfirst, --filesfirst
    --help, --version
find gfind:
  # The shell's reader finds the commands after -exec and the like.
  read_only: listed
  syntax: words
  operands: read...
  options: |
    -delete writes, -exec runs, -execdir runs =-exec, -ok runs =-exec, -okdir runs =-exec
    -fprint <write>, -fprint0 <write>, -fls <write>, -fprintf <write> <text>
    -name <glob>, -iname <glob>, -path -wholename <glob>, -ipath -iwholename <glob>, -lname <glob>, -ilname <glob>
    -regex <read>, -iregex <read>, -regextype <text>, -files0-from <read>, -samefile <read>
    -newer <read>, -anewer <read>, -cnewer <read>, -newermt <text>, -newerat <text>, -newerct <text>
    -type <text>, -xtype <text>, -size <text>, -perm <text>, -links <text>, -inum <text>, -fstype <text>
    -user <text>, -group <text>, -uid <text>, -gid <text>, -maxdepth <text>, -mindepth <text>
    -mtime <text>, -atime <text>, -ctime <text>, -mmin <text>, -amin <text>, -cmin <text>, -used <text>
    -empty, -readable, -writable, -executable, -nouser, -nogroup, -true, -false, -not, -a -and, -o -or
    -print, -print0, -printf <text>, -ls, -prune, -quit, -depth, -daystart, -follow, -xdev -mount, -noleaf
    -ignore_readdir_race, -nowarn, -H, -L, -P, -E, -help, -version
file:
  read_only: listed
  operands: read...
  options: |
    -C --compile writes, -b --brief, -i -I --mime, --mime-type, --mime-encoding, --extension, -k --keep-going
    -L --dereference, -h --no-dereference, -N --no-pad, -0 --print0, -r --raw, -s --special-files, -E
    -e --exclude <text>, -F --separator <text>, -f --files-from <read>, -m --magic-file <read>, -v --version, --help
stat: {read_only: always, operands: read..., options: "-L --dereference, -c --format <text>, --printf <text>, -x"}
du:
  read_only: always
  operands: read...
  options: |
    -a --all, -c --total, -h --human-readable, -k, -m, -s --summarize, -x --one-file-system, -L --dereference
    -d --max-depth <text>, -t --threshold <text>, --exclude <text>, -X --exclude-from <read>, --files0-from <read>
df: {read_only: always, operands: read..., options: "-a --all, -h --human-readable, -H, -i --inodes, -k, -l --local, -P"}
realpath readlink: {read_only: always, operands: read..., options: "-e, -f, -m, -n, -q, -s, -L, -P"}
basename dirname: {read_only: always, operands: text...}

rm:
  operands: write...
  options: |
    -r -R --recursive, -f --force, -d --dir, -i, -I, --interactive [text], -v --verbose, --one-file-system
    --no-preserve-root, --preserve-root [text]
rmdir: {operands: write..., options: "-p --parents, -v --verbose, --ignore-fail-on-non-empty"}
unlink: {operands: write...}
shred:
  operands: write...
  options: -f --force, -n --iterations <text>, -s --size <text>, -u, --remove [text], -v --verbose, -x --exact, -z --zero
mkdir: {operands: write..., options: "-p --parents, -m --mode <text>, -v --verbose"}
touch:
  operands: write...
  options: -a, -m, -c --no-create, -h --no-dereference, -d --date <text>, -t <text>, -r --reference <read>
truncate: {operands: write..., options: "-c --no-create, -s --size <text>, -r --reference <read>"}
tee: {operands: write..., options: "-a --append, -i --ignore-interrupts, -p"}
cp:
  # A link lets the source be written through the copy.
  operands: read... destination
  options: |
    -t --target-directory <destination> (read...), -T --no-target-directory, -l --link writes, -s --symbolic-link writes
    -r -R --recursive, -a --archive =--recursive, -f --force, -i --interactive, -n --no-clobber, -u, --update [text]
    -p, --preserve [text], --no-preserve <text>, -d, -H, -L --dereference, -P --no-dereference, --parents, -v --verbose
    -b, --backup [text], --suffix <text>, --reflink [text], --sparse <text>, --remove-destination, -x --one-file-system
mv:
  operands: write... destination
  options: |
    -t --target-directory <destination> (write...), -T --no-target-directory, -f --force, -i --interactive
    -n --no-clobber, -u, --update [text], -b, --backup [text], -S --suffix <text>, -v --verbose
ln:
  operands: word... destination
  options: |
    -t --target-directory <destination> (word...), -T --no-target-directory, -s --symbolic, -f --force, -i --interactive
    -n --no-dereference, -r --relative, -L --logical, -P --physical, -b, --backup [text], -S --suffix <text>, -v --verbose
install:
  operands: read... destination
  options: |
    -t --target-directory <destination> (read...), -d --directory (write...), -m --mode <text>, -o --owner <text>
    -g --group <text>, -b, -c, -C --compare, -p --preserve-timestamps, -s --strip, --strip-program <word> runs, -v --verbose
chmod chown chgrp:
  # A mode such as -x looks like an option, so the first operand may already be a file.
  operands: write...
  options: |
    -R --recursive, -c --changes, -f --silent --quiet, -v --verbose, -h --no-dereference, -H, -L, -P, --reference <read>
    --no-preserve-root, --preserve-root
dd: {operands: word...}
split:
  operands: read write
  options: |
    --filter <script> runs, -a --suffix-length <text>, -b --bytes <text>, -l --lines <text>, -n --number <text>, -d
patch:
  operands: write read
  options: |
    -p --strip <text>, -i --input <read>, -o --output <write>, -r --reject-file <write>, -d --directory <dir>
    -F --fuzz <text>, -R --reverse, -N --forward, -f --force, -t --batch, -s --silent --quiet, -u --unified, --dry-run

tar gtar bsdtar:
  bundled: true
  options: |
    -c --create (read...), -r --append (read...), -u --update (read...), -t --list (read...), -x --extract --get writes
    --remove-files writes, --delete writes, -f --file <word>, -C --directory <destination>
    -T --files-from <read>, -X --exclude-from <read>, --exclude <text>, --exclude-vcs, --strip-components <text>
    --use-compress-program <script> runs, --to-command <script> runs, --checkpoint [text], --checkpoint-action <word> runs
    -F --info-script --new-volume-script <script> runs, --rsh-command <word> runs, -b --blocking-factor <text>
    -z --gzip --gunzip, -j --bzip2, -J --xz, -Z --compress, --zstd, --lzip, -a --auto-compress, -v --verbose, -O --to-stdout
    -p --preserve-permissions, -P --absolute-names, -h --dereference, -k --keep-old-files, -m --touch, --overwrite
    --no-same-owner, --owner <text>, --group <text>, --wildcards
zip:
  # It also has short options of two letters, such as -TT.
  syntax: words
  operands: write read...
  options: |
    -r --recurse-paths, -q --quiet, -v --verbose, -j --junk-paths, -u --update, -y --symlinks, -e --encrypt, -NUMBER
    -m --move writes, -x --exclude <text>, -i --include <glob>, -P --password <text>, -O --output-file <write>
    -TT --unzip-command <script> runs
unzip:
  operands: read word...
  options: -d <destination>, -P <text>, -l, -t, -p, -o, -n, -q, -j, -v
gzip gunzip bzip2 bunzip2 xz unxz:
  operands: write...
  options: |
    -c --stdout (read...), -t --test (read...), -d --decompress, -k --keep, -f --force, -q --quiet, -v --verbose, -NUMBER
