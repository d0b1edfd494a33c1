version: 1
servers:
  up: {url: "${UP_URL}"}
policies: {p: {default_verdict: allow}}
