# Denies a call with a credential in any argument.
guards:
  - id: secret-argument
    args: [{arg: $..*, detect: secret}]
    verdict: deny
    reason: an argument holds a credential
