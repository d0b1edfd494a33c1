package starter

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/clientconfig"
	"github.com/mcpfw/mcpfw/compiler"
	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/internal/yamltext"
	"github.com/mcpfw/mcpfw/lang"
)

const policyHeader = `# What agents may do with their tools. After each change, run ` + "`mcpfw check`" + `.
version: 1

`

const noServers = `# Declare a server, then run ` + "`mcpfw pin`" + ` to record its tools.
servers:
#  files:
#    command: [npx, -y, "@modelcontextprotocol/server-filesystem@2026.8.31", /workspace]
#  mail:
#    url: https://mail.corp.example/mcp
#    headers: {Authorization: "Bearer ${MAIL_TOKEN}"}
`

// The IDs of the rules, which the generated tests refer to.
const (
	readRule = "allow-reads"
	holdRule = "hold-the-rest"
	mcpRule  = "mcp-tools" // in a policy for coding agents, it holds the servers' tools
)

const policies = `policies:
  agents:
    default: true
    # tight, balanced or permissive. A level brings built-in guards (` + "`mcpfw presets`" + `)
    # and says what happens to secrets and personal data in results. To block a result
    # for any password in it, in place of redacting that: output: {secrets: block}
    level: %s
%s
    # The first rule that matches decides.
    rules:
      # Read-only is the server's own word, as pinned. Where it is wrong,
      # correct it under the server: read_only: {TOOL: false}
      - id: ` + readRule + `
        read_only: true
        verdict: allow

      # To let a tool through unasked, add a rule here, as narrow as you can:
      # - id: write-in-workspace
      #   tool: files.write_file
      #   args: [{kind: path, path_glob: /workspace/**}]
      #   verdict: allow
      # - id: build-and-test
      #   tool: shell.run
      #   args: [{kind: command, runs: ["@read-only", git add, make test], redirects: /tmp/**}]
      #   verdict: allow

%s      # The client asks its user about each of these. If it cannot, or without
      # the line confirm, a person releases them with ` + "`mcpfw approvals`" + `.
      - id: ` + holdRule + `
        verdict: pending_approval
        confirm: user
        reason: this tool may change something, so a person decides
`

func (s *Starter) policyText() (string, error) {
	var b strings.Builder
	b.WriteString(policyHeader)
	if len(s.Config.Servers) > 0 {
		b.WriteString(
			"# Their tools are pinned in mcpfw.lock.json. When one changes, `mcpfw pin` shows how.\nservers:\n")
		for _, server := range s.Config.Servers {
			server.Reason = s.Config.WithoutOwnPaths(server.Reason)
			writeServer(&b, server)
		}
		b.WriteString("\n")
	} else if len(s.Agents) == 0 {
		b.WriteString(noServers + "\n")
	}
	drafts := s.draftDestinations()
	b.WriteString(drafts.Sites)
	if len(s.Agents) > 0 {
		err := s.writeAgentPolicy(&b, drafts)
		return b.String(), err
	}
	fmt.Fprintf(&b, policies, yamltext.String(string(s.Level)), confirmPresets(s.Level), drafts.Rules)
	if guards := s.offGuardsText() + drafts.Guards; guards != "" {
		b.WriteString("\n    # A guard applies whatever the rules say.\n    guards:\n")
		b.WriteString(strings.TrimSuffix(guards, "\n"))
	}
	return b.String(), nil
}

// confirmPresets lists the level's presets that hold calls, since a user is asked only if everything that holds says so.
func confirmPresets(level lang.Level) (text string) {
	for _, preset := range compiler.Presets() {
		if preset.Levels[level] == lang.PendingApproval {
			text += "      - {name: " + preset.Name + ", confirm: user}\n"
		}
	}
	if text == "" {
		return ""
	}
	return `
    # These guards of the level hold calls too, and the user may release those.
    # Named here, they hold at any level: remove them if you loosen it.
    presets:
` + text
}

func writeServer(b *strings.Builder, s clientconfig.Server) {
	fmt.Fprintf(b, "  %s:\n", yamltext.String(s.Name))
	if s.Disabled {
		fmt.Fprintf(b, "    # Disabled: %s\n", plain.Line(plain.Cut(s.Reason, 400)))
		fmt.Fprintf(b, "    # To use it, remove the next line and run `mcpfw pin`.\n    enabled: false\n")
	}
	if s.URL != "" {
		fmt.Fprintf(b, "    url: %s\n", yamltext.String(s.URL))
	} else {
		fmt.Fprintf(b, "    command: %s\n", yamltext.Strings(s.Command))
	}
	writeText(b, "    dir", s.Dir)
	if s.Timeout != 0 {
		writeText(b, "    timeout", s.Timeout.String())
	}
	writeMapping(b, "env", s.Env)
	if len(s.InheritEnv) > 0 {
		fmt.Fprintf(b, "    inherit_env: %s\n", flowList(4, s.InheritEnv))
	}
	writeMapping(b, "headers", s.Headers)
	if o := s.OAuth; o != nil {
		b.WriteString("    oauth:\n")
		writeText(b, "      flow", string(o.Flow))
		writeText(b, "      client_id", o.ClientID)
		writeText(b, "      client_secret", o.ClientSecret)
		if len(o.Scopes) > 0 {
			fmt.Fprintf(b, "      scopes: %s\n", flowList(6, o.Scopes))
		}
		if o.Resource != nil {
			writeText(b, "      resource", *o.Resource)
		}
	}
}

func writeText(b *strings.Builder, key, text string) {
	if text != "" {
		fmt.Fprintf(b, "%s: %s\n", key, yamltext.String(text))
	}
}

func writeMapping(b *strings.Builder, key string, values map[string]string) {
	if len(values) > 0 {
		fmt.Fprintf(b, "    %s:\n", key)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		fmt.Fprintf(b, "      %s: %s\n", yamltext.String(name), yamltext.String(values[name]))
	}
}
