package interop

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
	"github.com/mcpfw/mcpfw/testscripts/internal/peer"
)

// unsupported are the scenarios of extensions that mcpfw lacks. They are not tried.
var unsupported = []string{
	"auth/client-credentials-jwt", "auth/dpop", "auth/dpop-nonce", "auth/enterprise-managed-authorization",
	"auth/wif-jwt-bearer",
}

// expectedMisses are the checks that end in a failure or a warning, and why.
var expectedMisses = map[string]string{
	"auth/basic-cimd cimd-client-id-used": "a laptop has no public address for a client ID metadata document",
}

// refusals are what `login` must say where it must fail. The suite would take any failure.
var refusals = map[string]string{
	"auth/resource-mismatch":        "is for the resource",
	"auth/metadata-issuer-mismatch": "is for the issuer",
	"auth/iss-supported-missing":    "lacks `iss`",
	"auth/iss-wrong-issuer":         "is from the issuer",
	"auth/iss-unexpected":           "is from the issuer",
	"auth/iss-normalized":           "is from the issuer",
}

// The suite starts this as its client. It hands the scenario to the test.
const handOver = `const { MCP_CONFORMANCE_SCENARIO: name, MCP_CONFORMANCE_CONTEXT: context, TEST_URL } = process.env;
fetch(TEST_URL, { method: "POST", body: JSON.stringify({ ...JSON.parse(context ?? "{}"), name, url: process.argv[2] }) });`

type authScenario struct {
	Name, URL    string
	ClientID     string `json:"client_id"`
	ClientSecret string `json:"client_secret"`
}

func isTried(scenario string) bool {
	return strings.HasPrefix(scenario, "auth/") && !slices.Contains(unsupported, scenario)
}

// The official suite's scenarios for a client's authorization, against `login` and `serve --stdio`.
func TestAuthConformance(t *testing.T) {
	suite, dir := conformanceSuite(t), harness.Dir(t, map[string]string{"client.cjs": handOver})
	harness.Binary(t)
	client := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var s authScenario
		if json.NewDecoder(r.Body).Decode(&s) == nil && isTried(s.Name) {
			t.Run(s.Name, s.play)
		}
	}))
	cmd := exec.Command("node", suite, "client", "--suite", "all", "--command", "node client.cjs",
		"--timeout", "240000", "-o", "results")
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "TEST_URL="+client.URL)
	out, _ := cmd.CombinedOutput() // It fails, because of the scenarios that are not tried.
	client.Close()

	scenarios, passes, missed := 0, 0, map[string]bool{}
	for scenario, checks := range readChecks(t, filepath.Join(dir, "results", "auth")) {
		if scenario = "auth/" + scenario; !isTried(scenario) {
			continue
		}
		scenarios++
		for _, check := range checks {
			switch name := scenario + " " + check.ID; check.Status {
			case "SUCCESS":
				passes++
			case "FAILURE", "WARNING":
				missed[name] = true
				if expectedMisses[name] == "" {
					t.Errorf("%s: %s: %s", name, check.Status, check.Description)
				}
			}
		}
	}
	for name := range expectedMisses {
		if !missed[name] {
			t.Errorf("%s is no longer missed", name)
		}
	}
	t.Logf("%d checks pass in %d scenarios", passes, scenarios)
	if want := 28; scenarios != want {
		t.Errorf("%d scenarios ran, want %d:\n%s", scenarios, want, out[max(0, len(out)-4000):])
	}
}

// play does what a person would: sign in, call a tool, and sign in again if told to. The suite judges what it sees.
func (s authScenario) play(t *testing.T) {
	flow := "flow: user"
	if s.Name == "auth/client-credentials-basic" {
		flow = fmt.Sprintf("token_url: %q", s.tokenURL(t))
	}
	settings := flow
	if s.ClientID != "" {
		settings += fmt.Sprintf(", client_id: %q, client_secret: %q", s.ClientID, s.ClientSecret)
	}
	dir := harness.Dir(t, map[string]string{"policy.yaml": fmt.Sprintf(`
version: 1
servers: {s: {url: %q, pinned: false, oauth: {%s}}}
policies: {agent: {default_verdict: allow}}
`, s.URL, settings)})
	state := t.TempDir()
	mcpfw := func(line string) *exec.Cmd {
		cmd := harness.Command(t, append(strings.Fields(line), "--state", state)...)
		cmd.Dir = dir
		return cmd
	}
	for range 3 {
		// Any free port will do, so that the scenarios can run at once.
		if flow == "flow: user" && !s.signIn(t, mcpfw("login s --no-browser --redirect-uri http://127.0.0.1:0/callback")) {
			return
		}
		c := peer.Spawn(t, mcpfw("serve --stdio"), peer.SessionBased)
		c.Request("tools/list", `{}`)
		c.Call("test-tool", `{}`)
		c.Close()
		t.Log(c.Transcript())
		if !strings.Contains(c.Transcript(), "mcpfw login") {
			return
		}
	}
}

// signIn runs `login`, visits the address that it prints, and reports whether it succeeds.
func (s authScenario) signIn(t *testing.T, login *exec.Cmd) bool {
	lines := bufio.NewScanner(must.Get(login.StderrPipe()))
	must.Succeed(t, login.Start())
	t.Cleanup(func() { _ = login.Process.Kill() })
	var printed strings.Builder
	for lines.Scan() {
		fmt.Fprintln(&printed, lines.Text())
		if strings.HasPrefix(lines.Text(), "  http://localhost:") {
			req := must.Get(http.NewRequestWithContext(t.Context(), http.MethodGet, strings.TrimSpace(lines.Text()), nil))
			res, err := http.DefaultClient.Do(req)
			must.Succeed(t, err)
			res.Body.Close()
		}
	}
	err, refusal := login.Wait(), refusals[s.Name]
	if (err == nil) != (refusal == "") || !strings.Contains(printed.String(), refusal) {
		t.Errorf("login ended with %v, want the refusal %q:\n%s", err, refusal, &printed)
	}
	return err == nil
}

// tokenURL finds what an operator would write into the policy.
func (s authScenario) tokenURL(t *testing.T) string {
	address := strings.TrimSuffix(s.URL, "/mcp") + "/.well-known/oauth-protected-resource/mcp"
	resource, err := oauthex.GetProtectedResourceMetadata(t.Context(), address, s.URL, nil)
	must.Succeed(t, err)
	provider, err := auth.GetAuthServerMetadata(t.Context(), resource.AuthorizationServers[0], nil)
	must.Succeed(t, err)
	return provider.TokenEndpoint
}
