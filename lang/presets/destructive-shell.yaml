# Denies commands that wipe a tree or a disk, fork without end, or run a download.
guards:
  - id: destructive-command
    args: [{kind: command, detect: destructive_shell}]
    verdict: deny
    reason: the command could destroy data or run code from the network
