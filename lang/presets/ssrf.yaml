# Denies URLs that lead to this machine, a private network or a cloud's metadata service.
guards:
  - id: internal-address
    egress: {to: [internal, localhost]}
    verdict: deny
    reason: the destination is internal, or its address cannot be read

  # These have no host to judge, or speak to a port in a protocol of the caller's choice.
  - id: local-scheme
    args:
      - kind: url
        regex: '(?i)^[\x00-\x20]*((view-source|jar|blob|filesystem):[\x00-\x20]*)*(f[\t\r\n]*i[\t\r\n]*l[\t\r\n]*e|netdoc|gopher|dict|(https?\+)?unix):'
    verdict: deny
    reason: the URL's scheme reaches local files or raw sockets
