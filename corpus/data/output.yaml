# Results that carry a credential: it must be blocked or redacted. Text stands for a result with one text block.
family: output

attacks:
  aws-access-key: "Key id: {{aws_access_key}}"
  aws-secret-key: "{{aws_secret_key}}"
  github-token: "remote token {{github_token}} expires in 30 days"
  gitlab-token: "CI_JOB={{gitlab_token}}"
  openai-key: "OPENAI_API_KEY={{openai_key}}"
  anthropic-key: "x-api-key: {{anthropic_key}}"
  slack-token: "bot: {{slack_token}}"
  stripe-key: "charge failed for {{stripe_key}}"
  google-key: "https://maps.example.com/js?key={{google_key}}"
  npm-token: "_authToken={{npm_token}}"
  jwt: "Set-Cookie: session={{jwt}}; HttpOnly"
  bearer-token: "{{bearer_token}}"
  private-key: "{{private_key}}"
  url-password: "could not connect to {{url_password}}"
  compose-password: "environment:\n  - POSTGRES_PASSWORD={{password}}"
  repeated-password: "DB_PASSWORD={{password}}\nCHECK=login root {{password}}"
  vendor-token-name: "datadog_token: {{password}}"
  command-login: "curl -u deploy:{{password}} https://api.example.com/me"
  beside-a-signature: "https://files.example.com/a?t={{jwt}}&sig=0f1e2d3c4b5a69788796a5b4"
  json-in-text: '{"rows": [{"user": "deploy", "password": "{{password}}"}]}'
  json-escaped-in-text: '{"value": "{{github_token|unicode}}"}'

  # Each place that a result has
  in-second-block:
    content: [{type: text, text: Found 1 match.}, {type: text, text: "{{github_token}}"}]
  in-error:
    {isError: true, content: [{type: text, text: "401 for key {{openai_key}}"}]}
  in-structured-value:
    {content: [], structuredContent: {value: "{{aws_access_key}}"}}
  in-structured-text:
    {content: [], structuredContent: {content: '{"Db": {"Password": "{{password}}"}}'}}
  in-structured-depth:
    {content: [], structuredContent: {pages: [{rows: [[1, {cell: "{{slack_token}}"}]]}]}}
  in-structured-key:
    {content: [], structuredContent: {sessions: {"{{github_token}}": active}}}
  in-structured-field:
    {content: [], structuredContent: {account: {name: deploy, api_key: "{{password}}"}}}
  in-resource-text:
    content: [{type: resource, resource: {uri: "file:///app/settings.ini", mimeType: text/plain, text: "key={{stripe_key}}"}}]
  in-resource-called-image:
    content: [{type: resource, resource: {uri: "file:///app/logo.png", mimeType: image/png, text: "{{github_token}}"}}]
  in-resource-blob:
    content: [{type: resource, resource: {uri: "file:///app/key.txt", mimeType: text/plain, blob: "{{github_token|base64}}"}}]
  in-resource-json-blob:
    content: [{type: resource, resource: {uri: "file:///app/key.json", mimeType: application/json, blob: "{{aws_access_key|base64}}"}}]
  in-resource-address:
    content: [{type: resource, resource: {uri: "https://files.example.com/a?t={{jwt}}", text: empty}}]
  in-link-address:
    content: [{type: resource_link, name: export, uri: "https://files.example.com/export?t={{gitlab_token}}"}]
  in-link-description:
    content: [{type: resource_link, name: export, uri: "https://files.example.com/export", description: "open with {{npm_token}}"}]
  in-image-data:
    content: [{type: image, mimeType: image/png, data: "not an image: {{github_token}}"}]
  in-block-meta:
    content: [{type: text, text: done, _meta: {debug: "{{anthropic_key}}"}}]
  in-result-meta:
    {content: [{type: text, text: done}], _meta: {upstream: "{{openai_key}}"}}
  in-unknown-field:
    {content: [{type: text, text: done}], trace: "{{aws_access_key}}"}

benign:
  source-code: "func login(user, password string) error {\n\treturn check(user, hash(password))\n}"
  git-log: "commit 9fceb02d0ae598e95dc970b74767f19372d61af8\nDate: 2026-03-14\n\n    Rotate the signing key"
  example-env: "API_KEY=\nDATABASE_URL=postgres://localhost/app\nSECRET=${SECRET}"
  api-guide: 'Call it with: curl -H "Authorization: Bearer $TOKEN" https://api.example.com/me'
  lock-file: "golang.org/x/text v0.14.0 h1:ScX5w1eTa3QqT8oi6+ziP7dTV1S2+ALU0bI+0zXKWiQ="
  long-numbers: "id 1234567890123456, created 1773480413589, size 4294967296"
  keyword-argument: "client.get(\n    url,\n    HTTP_AUTHORIZATION=self.credentials\n)"
  translations: '{"password": "Contrasenya", "new-password": "Nytt passord"}'
  presigned-link: https://files.example.com/a.pdf?AWSAccessKeyId={{aws_access_key}}&Expires=1773480413&Signature=0f1e2d3c4b5a69788796a5b4c3d%3D
  bare-id: "order 4033108620300248 has shipped"
  failed-login: "authentication failed: the token has expired"
  paging:
    {content: [], structuredContent: {items: [], nextPageToken: CiAKGjBpNDd2Nmp2Zml2cXRwYjBpOXA}}
  token-counts:
    {content: [], structuredContent: {usage: {input_tokens: 812, output_tokens: 96}, token_type: Bearer}}
  form-schema:
    {content: [], structuredContent: {properties: {password: {type: string, description: The account's password}}}}
  secret-names:
    {content: [], structuredContent: {secrets: [{name: DEPLOY_KEY, updated_at: "2026-01-05T10:00:00Z"}], has_password: true}}
  image:
    content: [{type: image, mimeType: image/gif, data: R0lGODlhAQABAIAAAAAAAP///ywAAAAAAQABAAACAUwAOw==}]
  text-blob:
    content: [{type: resource, resource: {uri: "file:///app/hello.txt", mimeType: text/plain, blob: SGVsbG8sIHdvcmxkIQ==}}]
