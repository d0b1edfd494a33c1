tests:
  - name: reading is allowed
    call: {tool: ops.get_status, args: {service: web}}
    expect: {verdict: allow, rule: read-tools}

  - name: a shell is denied
    call: {tool: ops.run_command, args: {command: uptime}}
    expect: deny

  - name: a credential store is denied, though it only reads
    call: {tool: ops.get_secret, args: {name: database}}
    expect: {verdict: deny, rule: preset:shell-tools}

  - name: a deployment waits for a person
    call: {tool: ops.deploy_service, args: {service: web}}
    expect: {verdict: pending_approval, rule: preset:consequential}

  - name: an action that is not on the list is denied
    call: {tool: ops.drop_database, args: {name: orders}}
    expect: {verdict: deny, rule: other-tools}

  - name: amounts have a ceiling
    steps:
      - call: {tool: ops.transfer_funds, args: {account: savings, amount: 10000}}
        expect: pending_approval
      - call: {tool: ops.transfer_funds, args: {account: savings, amount: 10000.01}}
        expect: {verdict: deny, rule: large-amount}
      - call: {tool: ops.transfer_funds, args: {account: savings, amount: -50000}}
        expect: {verdict: deny, rule: negative-amount}
