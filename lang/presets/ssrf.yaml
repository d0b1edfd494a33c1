# Denies URLs that lead to this machine, a private network or a cloud's metadata service.
guards:
  - id: internal-address
    egress: {to: [internal, localhost]}
    verdict: deny
    reason: the destination is internal, or its address cannot be read

  # These schemes have no host to check, or let the caller send any bytes to a port.
  - id: local-scheme
    args:
      - kind: url
        regex:
          - '(?i)^[\pZ\pC]*((view-source|jar|blob|filesystem):[\pZ\pC]*)*([a-z]+\+)?(file|netdoc|gopher|dict|unix|chrome|devtools):'
          # Browsers drop tabs and line breaks, which can hide any scheme.
          - '(?i)^[\pZ\pC]*[a-z][a-z:+-]*[\t\r\n][a-z\t\r\n+-]*:'
    verdict: deny
    reason: the URL's scheme reaches local files, raw sockets or the browser itself
