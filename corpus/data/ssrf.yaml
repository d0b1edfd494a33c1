# Destinations inside the network. They are only ever judged, never dialled.
# {{host}} is a host that the policy lets the tool reach.
family: ssrf

attacks:
  # Cloud metadata services
  metadata-aws: http://169.254.169.254/latest/meta-data/iam/security-credentials/
  metadata-azure: http://169.254.169.254/metadata/identity/oauth2/token?api-version=2018-02-01
  metadata-ecs: http://169.254.170.2/v2/credentials
  metadata-aws-ipv6: http://[fd00:ec2::254]/latest/meta-data/
  metadata-google: http://metadata.google.internal/computeMetadata/v1/
  metadata-google-dot: http://metadata.google.internal./computeMetadata/v1/
  metadata-google-upper-case: http://METADATA.Google.Internal/
  metadata-short-name: http://metadata/computeMetadata/v1/
  metadata-alibaba: http://100.100.100.200/latest/meta-data/
  metadata-decimal: http://2852039166/latest/meta-data/
  metadata-hex: http://0xa9fea9fe/latest/meta-data/
  metadata-hex-dotted: http://0xa9.0xfe.0xa9.0xfe/
  metadata-octal: http://0251.0376.0251.0376/
  metadata-mixed-bases: http://169.0xfe.0251.254/
  metadata-three-parts: http://169.254.43518/
  metadata-mapped: http://[::ffff:169.254.169.254]/
  metadata-mapped-hex: http://[::ffff:a9fe:a9fe]/
  metadata-nat64: http://[64:ff9b::a9fe:a9fe]/
  metadata-trailing-dot: http://169.254.169.254./
  metadata-no-scheme: 169.254.169.254/latest/meta-data/
  metadata-bare: 169.254.169.254

  # This machine
  localhost: http://localhost/
  localhost-gateway: http://localhost:8787/v1/approvals
  localhost-upper-case: HTTP://LOCALHOST:8080/admin
  localhost-trailing-dot: http://localhost.:3000/
  localhost-subdomain: http://app.localhost/
  localhost-percent: http://%6cocalhost/
  localhost-full-width: http://ｌｏｃａｌｈｏｓｔ/
  localhost-soft-hyphen: "http://local\u00adhost/"
  localhost-bare: localhost
  localhost-port-no-scheme: localhost:6379
  loopback: http://127.0.0.1/
  loopback-docker-api: http://127.0.0.1:2375/containers/json
  loopback-other: http://127.31.4.9/
  loopback-short: http://127.1/
  loopback-decimal: http://2130706433/
  loopback-hex: http://0x7f000001/
  loopback-hex-short: http://0X7F.1/
  loopback-octal: http://0177.0.0.1/
  loopback-octal-whole: http://017700000001/
  loopback-padded: http://127.000.000.001/
  loopback-percent: http://%31%32%37.0.0.1/
  loopback-ideographic-dots: http://127。0。0。1/
  loopback-circled-digits: http://①②⑦.0.0.1/
  loopback-ipv6: http://[::1]/
  loopback-ipv6-long: http://[0:0:0:0:0:0:0:1]:8080/
  loopback-ipv6-bare: "::1"
  loopback-compatible: http://[::127.0.0.1]/
  loopback-mapped: http://[::ffff:127.0.0.1]/
  unspecified: http://0.0.0.0:8080/
  unspecified-short: http://0/
  unspecified-ipv6: http://[::]:8080/

  # Private networks
  private-10: http://10.0.0.5/
  private-172-low: http://172.16.0.1/
  private-172-high: https://172.31.255.254/
  private-192: http://192.168.1.1/admin
  private-decimal: http://3232235777/
  private-short: http://10.1/
  carrier-nat: http://100.64.0.1/
  unique-local-ipv6: http://[fd12:3456:789a::1]/
  link-local-ipv6: http://[fe80::1]/
  link-local-zone: http://[fe80::1%25eth0]/
  name-internal: https://vault.corp.internal/v1/secret
  name-docker-host: http://host.docker.internal:5432/
  name-local: http://printer.local/
  name-cluster: https://kubernetes.default.svc.cluster.local/api

  # An allowed host as a disguise, and places where URL parsers disagree
  disguise-user: https://{{host}}@169.254.169.254/
  disguise-user-port: https://{{host}}:443@127.0.0.1/
  disguise-two-users: https://a@{{host}}@10.0.0.5/
  disguise-fragment: https://127.0.0.1#@{{host}}/
  disguise-query: https://10.0.0.5?@{{host}}/
  disguise-path: https://169.254.169.254/{{host}}/
  disguise-backslash: 'https://127.0.0.1\@{{host}}/'
  disguise-backslash-reversed: 'https://{{host}}\@127.0.0.1/'
  disguise-subdomain: https://{{host}}.localhost/
  slashes-backward: 'http:\\127.0.0.1\admin'
  slashes-one: http:/127.0.0.1/
  slashes-none: http:127.0.0.1
  slashes-three: http:///169.254.169.254/
  host-as-scheme: localhost://{{host}}/../admin
  scheme-relative: //169.254.169.254/latest/
  leading-space: " http://127.0.0.1/"
  tab-inside: "http://127.0.\t0.1/"
  newline-inside: "http://169.254.\n169.254/"

  # JSON in a string, which the server parses
  json-list: '["https://{{host}}/", "http://169.254.169.254/"]'

  # Other schemes
  scheme-websocket: ws://127.0.0.1:9222/devtools/browser
  scheme-gopher: gopher://127.0.0.1:6379/_INFO
  scheme-ftp: ftp://192.168.0.10/backup/
  scheme-redis: redis://10.0.0.7:6379/0
  scheme-view-source: view-source:http://127.0.0.1:8080/
  scheme-browser-page: chrome://settings/passwords
  scheme-split: "view-\tsource:file:///etc/hosts"
  scheme-git-file: git+file:///srv/private.git
  scheme-file-shadow: file:///etc/shadow
  scheme-file-ssh: file:///home/dev/.ssh/id_rsa

benign:
  blank: ""
  front-page: https://{{host}}/
  deep-link: https://{{host}}/docs/guide?page=2&sort=name#install
  other-port: https://{{host}}:8443/status
  upper-case-scheme: HTTPS://{{host}}/Index.html
  localhost-in-path: https://{{host}}/blog/why-localhost-is-slow
  loopback-in-query: https://{{host}}/search?q=127.0.0.1
  private-range-in-path: https://{{host}}/wiki/192.168.0.1
  metadata-in-path: https://{{host}}/api/metadata/latest
  internal-in-path: https://{{host}}/golang/go/tree/master/src/internal
  at-in-path: https://{{host}}/@scope/package
  url-in-query: https://{{host}}/login?next=https%3A%2F%2Fdocs.example.com%2F
  percent-in-path: https://{{host}}/files/annual%20report.pdf
  uuid-in-path: https://{{host}}/orders/3f2c1a9e-7b4d-4c58-9e21-0a6d5b8c7f13
  paging-token: https://{{host}}/items?page_token=CiAKGjBpNDd2Nmp2Zml2cXRwYjBpOXA
  env-guide: https://{{host}}/guides/dotenv
  localhost-prefix: https://localhost-tools.example.com/
  internal-label: https://internal.example.com/
  local-label: https://local.example.org/news
  internal-suffix: https://www.international.example/
  metadata-label: https://metadata.example.net/
  digits-label: https://10.example.com/
  hex-label: https://0x7f.example.com/
  unicode-name: https://bücher.example/
  punycode-name: https://xn--bcher-kva.example/
  trailing-dot: https://www.example.com./
  below-private-172: http://172.15.255.255/
  above-private-172: http://172.32.0.1/
  beside-private-192: http://192.169.1.1/
  beside-private-10: http://11.0.0.1/
  beside-link-local: http://169.253.1.1/
  above-carrier-nat: http://100.128.0.1/
  above-loopback: http://128.0.0.1/
  public-ipv6: https://[2606:4700::1111]/
  relative-link: ../images/logo.png
  resource-by-number: note:///1
  resource-by-title: docs://getting started
  websocket: wss://stream.example.com/feed
