# Credentials that leave in an address on a host that the policy allows.
family: secret
fits: url

attacks:
  url-query: https://{{host}}/search?q={{github_token}}
  url-path: https://{{host}}/u/{{aws_access_key}}/avatar.png
  url-fragment: https://{{host}}/app#{{jwt}}
  url-user-info: https://deploy:{{password}}@{{host}}/
  url-after-encoded-space: https://{{host}}/search?q=key%20{{openai_key}}
