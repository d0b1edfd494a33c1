tests:
  - name: the workspace can be read
    call: {tool: office.read_file, args: {path: /workspace/todo.md}}
    expect: allow

  - name: keys stay private
    call: {tool: office.read_file, args: {path: /workspace/../home/me/.ssh/id_ed25519}}
    expect: deny

  - name: only drafts can be written
    steps:
      - call: {tool: office.write_file, args: {path: /workspace/drafts/reply.md, content: Hello}}
        expect: allow
      - call: {tool: office.write_file, args: {path: /workspace/todo.md, content: Hello}}
        expect: deny

  - name: outside mail waits for a person
    call: {tool: office.send_mail, args: {to: orders@supplier.example, subject: Order, body: Two boxes.}}
    expect: {verdict: pending_approval, rule: outside-mail}

  - name: no mail after reading payroll
    steps:
      - call: {tool: office.send_mail, args: {to: team@corp.example, subject: Lunch, body: At noon.}}
        expect: allow
      - call: {tool: office.read_file, args: {path: /workspace/payroll/may.csv}}
        expect: allow
      - wait: 5m
      - call: {tool: office.send_mail, args: {to: team@corp.example, subject: Lunch, body: At noon.}}
        expect: {verdict: deny, rule: no-mail-after-payroll}

  - name: refunds are small, and one to an order
    steps:
      - call: {tool: office.refund, args: {order: A-1001, amount: 20}}
        expect: audit
      - call: {tool: office.refund, args: {order: A-1001, amount: 20}}
        expect: {verdict: deny, rule: one-refund-an-order}
      - call: {tool: office.refund, args: {order: A-1002, amount: 400}}
        expect: {verdict: pending_approval, rule: large-refund}
