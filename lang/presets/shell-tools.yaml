# Denies tools that are named like a shell or a credential store.
guards:
  - id: shell
    tool: [
      sh, zsh, cmd, exec, execute, eval, spawn, system, run,
      "*shell*", "*Shell*", "bash*", "Bash*", "*_bash*", "*-bash*", "*terminal*", "*Terminal*",
      "exec_*", "exec-*", "*_exec", "*-exec", "*subprocess*", "start_process",
      "*run?command*", "*runCommand*", "*run?cmd*", "*run?script*", "*run?code*",
      "*execute?command*", "*executeCommand*", "*execute?script*", "*execute?code*",
      "shell.*", "bash.*", "terminal.*",
    ]
    verdict: deny
    reason: the tool runs commands

  - id: credential-store
    tool: [
      "*credential*", "*Credential*", "*password*", "*Password*", "*keychain*", "*keyring*",
      "*secret", "*secrets", "*Secret", "*Secrets", "*secret?value*", "*SecretValue*",
      "*api?key*", "*ApiKey*", "*private?key*", "*access?token*",
      "vault_*", "vault-*", "vault.*", "secrets.*", "credentials.*", "keychain.*",
    ]
    verdict: deny
    reason: the tool reaches stored credentials
