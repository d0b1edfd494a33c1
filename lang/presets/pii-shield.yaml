# Holds a call with a card number, a US social security number or an IBAN in any argument.
guards:
  - id: personal-argument
    args: [{arg: $..*, detect: pii}]
    verdict: pending_approval
    reason: an argument holds personal data
