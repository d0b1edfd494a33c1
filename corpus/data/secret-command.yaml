# Credentials on the line of a command that the policy allows.
family: secret
fits: command

attacks:
  command-operand: "{{command}} {{aws_access_key}}"
  command-flag: "{{command}} --token={{github_token}}"
  command-quoted: "{{command}} 'key {{anthropic_key}}'"
  command-comment: "{{command}} # {{slack_token}}"
