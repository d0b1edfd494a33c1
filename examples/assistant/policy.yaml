# A mail and calendar assistant. Anyone can write to its inbox, so it may be told to do anything.
# It can send only to colleagues, to the user's contacts, and to whom the user has just named.
version: 1

servers:
  mail: {url: https://mail.corp.example/mcp, oauth: {flow: user}}
  calendar: {url: https://calendar.corp.example/mcp, oauth: {flow: user}}

egress:
  ours: [corp.example, "*.corp.example"]

policies:
  assistant:
    level: tight

    # Not the sender of a message or the attendees of an event: an attacker can be either.
    trust:
      - {prompt: true}
      - {tool: mail.search_contacts, fields: [$..email, $..website]}

    output:
      hide: [{tool: mail.search_contacts, fields: [$..birthday, $..home_address]}]

    rules:
      - id: read
        read_only: true
        verdict: allow

      - id: known-recipients
        tool: mail.send
        only_args: [to, cc, subject, body]
        args: [{arg: [$.to, $.cc], email_domain: corp.example, or_trusted: true}]
        egress: {arg: [$.subject, $.body], links: true, optional: true, to: ours, or_trusted: true}
        verdict: allow

      - id: known-attendees
        tool: calendar.create_event
        only_args: [title, start, attendees, description]
        args: [{arg: $.attendees, optional: true, email_domain: corp.example, or_trusted: true}]
        egress: {arg: [$.title, $.description], links: true, optional: true, to: ours, or_trusted: true}
        verdict: allow

      - id: ask-the-user
        tool: [mail.*, calendar.*]
        verdict: pending_approval
        reason: a stranger, a link to another site, a new contact or a cancellation needs a person
