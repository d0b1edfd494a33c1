tests:
  - name: an order is shown without its card number
    call: {tool: shop.get_order, args: {order_id: 1001}}
    result: {content: [{type: text, text: "Paid by card 4539 1488 0343 6467"}]}
    expect: {verdict: allow, rule: look-up, output: redacted}

  - name: a reply goes out
    call: {tool: shop.reply_to_ticket, args: {ticket_id: 7, body: It ships today.}}
    expect: {verdict: allow, rule: reply}

  - name: a reply loses a card number
    call: {tool: shop.reply_to_ticket, args: {ticket_id: 7, body: "We charged 4539 1488 0343 6467."}}
    expect: {verdict: sanitize, args: {ticket_id: 7, body: "We charged [redacted:credit_card]."}}

  - name: no copy goes to a stranger
    call: {tool: shop.reply_to_ticket, args: {ticket_id: 7, body: Hello, cc: [lead@corp.example, someone@elsewhere.example]}}
    expect: deny

  - name: a link to another site waits for a person
    call: {tool: shop.reply_to_ticket, args: {ticket_id: 7, body: "Track it at parcels.elsewhere.example/1001"}}
    expect: {verdict: pending_approval, rule: links-to-other-sites}

  - name: fifty is the most without a person
    steps:
      - call: {tool: shop.refund, args: {order_id: 1, amount: 50}}
        expect: {verdict: allow, rule: small-refund}
      - call: {tool: shop.refund, args: {order_id: 2, amount: 50.01}}
        expect: {verdict: pending_approval, rule: larger-refund}

  - name: a refund cannot charge
    call: {tool: shop.refund, args: {order_id: 1, amount: -20}}
    expect: {verdict: deny, rule: no-negative-refund}

  - name: small refunds of one order add up
    steps:
      - call: {tool: shop.refund, args: {order_id: 1, amount: 40}}
        repeat: 2
        expect: allow
      - call: {tool: shop.refund, args: {order_id: 1, amount: 40}}
        expect: {verdict: pending_approval, rule: refunds-of-one-order}
      - call: {tool: shop.refund, args: {order_id: 2, amount: 40}}
        expect: allow

  - name: approved refunds count towards the day
    steps:
      - call: {tool: shop.refund, args: {order_id: 1, amount: 990}}
        approve: true
      - call: {tool: shop.refund, args: {order_id: 2, amount: 20}}
        expect: {verdict: deny, rule: refunds-of-one-day}
      - wait: 25h
      - call: {tool: shop.refund, args: {order_id: 2, amount: 20}}
        expect: allow

  - name: the bot closes no account
    call: {tool: shop.close_account, args: {customer_id: 3}}
    expect: {verdict: deny, rule: no-closing-accounts}
