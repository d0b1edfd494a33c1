git:
  options: |
    -C <dir> harmless, -P --no-pager harmless, -c <word> runs
  commands:
    status: {read_only: always, operands: glob...}
    commit:
      options: -m --message <text>, -a --all, -F --file <read>
    push:
      operands: text refspec...
      options: -f --force, -d --delete, -u --set-upstream
