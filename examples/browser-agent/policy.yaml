# A browser agent: it reads documentation by itself, and asks before it goes or types anywhere else.
# A policy sees the URLs in calls. It does not see redirects, or where a click leads:
# keep the browser off the internal network with a firewall too.
version: 1

servers:
  browser:
    command: [npx, -y, "@playwright/mcp@0.0.86", --isolated]

egress:
  documentation: [developer.mozilla.org, go.dev, "*.go.dev", docs.python.org, "*.wikipedia.org"]

costs: [{tool: browser.browser_take_screenshot, cents: 2}]

policies:
  research:
    level: tight
    rules:
      - id: open-documentation
        tool: browser.browser_navigate
        egress: {to: documentation}
        verdict: allow

      - id: open-other-sites
        tool: browser.browser_navigate
        verdict: pending_approval
        reason: this site is not on the documentation list

      - id: look-and-click
        tool: [browser.browser_snapshot, browser.browser_take_screenshot, browser.browser_click]
        verdict: allow

      - id: type-a-search
        tool: browser.browser_type
        args: [{arg: $.text, longer_than: 100, not: true}]
        verdict: allow

      - id: no-scripts-or-uploads
        tool: [browser.browser_evaluate, browser.browser_file_upload]
        verdict: deny
        reason: this agent only reads

    guards:
      # A javascript: or data: URL runs a script, as browser_evaluate would.
      - id: web-pages-only
        tool: browser.browser_navigate
        args: [{arg: $.url, regex: '(?i)^https?://', not: true}]
        verdict: deny
        reason: this agent opens only http and https URLs

      # A long URL is the usual way to carry data out through a site that is allowed.
      - id: long-url
        tool: browser.browser_navigate
        args: [{arg: $.url, longer_than: 300}]
        verdict: deny
        reason: the URL is longer than 300 characters

      - id: screenshot-budget
        tool: browser.browser_take_screenshot
        verdict: cap_cost
        cap_cents: 100
        per: caller
        reason: today's screenshots have cost a dollar
