# A support bot: it looks orders up, answers tickets, and refunds small amounts by itself.
version: 1

servers:
  shop:
    url: https://shop.corp.example/mcp
    headers: {Authorization: "Bearer ${SHOP_TOKEN}"}

policies:
  support:
    level: tight
    # Customers paste card numbers into tickets. Take them out of a reply instead of holding it.
    presets: [{name: pii-shield, verdict: sanitize}]

    rules:
      - id: look-up
        tool: shop.*
        read_only: true
        verdict: allow

      - id: reply
        tool: shop.reply_to_ticket
        args: [{arg: $.cc, email_domain: corp.example, optional: true}]
        verdict: allow

      - id: small-refund
        tool: shop.refund
        args:
          - {arg: $.amount, gt: 0}
          - {arg: $.amount, lte: 50}
        verdict: allow

      - id: larger-refund
        tool: shop.refund
        verdict: pending_approval
        reason: a refund above 50 needs a person

      - id: no-closing-accounts
        tool: shop.close_account
        verdict: deny
        reason: hand this ticket to a person

    guards:
      # A ticket can ask for a link in the reply, and the link's address can carry another customer's data.
      - id: links-to-other-sites
        tool: shop.reply_to_ticket
        egress: {arg: $.body, links: true, except: [corp.example, "*.corp.example"]}
        verdict: pending_approval
        reason: the reply links to a site that is not ours

      - id: no-negative-refund
        tool: shop.refund
        args: [{arg: $.amount, lte: 0}]
        verdict: deny
        reason: a refund is more than zero

      # Ten small refunds of one order are one large one.
      - id: refunds-of-one-order
        tool: shop.refund
        rate: {max: 100, sum: $.amount, by: $.order_id, within: 30d, per: policy}
        verdict: pending_approval
        reason: the refunds of this order would pass 100

      - id: refunds-of-one-day
        tool: shop.refund
        rate: {max: 1000, sum: $.amount, within: 1d, per: policy}
        verdict: deny
        reason: the day's refunds would pass 1000
