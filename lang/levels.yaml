# Each level is written as a policy. Its settings are the defaults for a policy at that level.
policies:
  tight:
    default_verdict: deny
    presets: [destructive-shell, ssrf, protected-paths, destructive-git, persistence, secrets-in-args, pii-shield, tainted-run]
    output: {secrets: auto, pii: redact, injection: flag}

  balanced:
    default_verdict: audit
    presets:
      - {name: destructive-shell, verdict: audit}
      - {name: ssrf, verdict: audit}
      - {name: protected-paths, verdict: audit}
      - {name: destructive-git, verdict: audit}
      - {name: persistence, verdict: audit}
      - {name: secrets-in-args, verdict: audit}
      - {name: pii-shield, verdict: audit}
      - {name: tainted-run, verdict: audit}
    output: {secrets: auto, pii: flag, injection: flag}

  permissive:
    default_verdict: allow
    output: {secrets: flag, pii: flag, injection: flag}
