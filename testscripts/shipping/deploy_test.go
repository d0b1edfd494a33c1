package shipping

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

func repoFile(t *testing.T, name string) string { return read(t, filepath.Join(testenv.Root(), name)) }

func decode(t *testing.T, name string, into any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(repoFile(t, name)), into); err != nil {
		t.Fatalf("%s: %v", name, err)
	}
}

const (
	dockerfile = "Dockerfile"
	compose    = "deploy/compose/compose.yaml"
	kubernetes = "deploy/kubernetes/mcpfw.yaml"
)

// A misspelt variable is not an error to the gateway, so only this test would notice.
func TestEachVariableIsAFlagOfServe(t *testing.T) {
	help := harness.Run(t, "serve", "--help")
	for _, name := range []string{dockerfile, compose, kubernetes, "docs/deploying.md"} {
		variables := regexp.MustCompile(`MCPFW_([A-Z_]+)`).FindAllStringSubmatch(repoFile(t, name), -1)
		if len(variables) == 0 {
			t.Errorf("%s sets nothing", name)
		}
		for _, v := range variables {
			if flag := "--" + strings.ToLower(strings.ReplaceAll(v[1], "_", "-")); !strings.Contains(help, flag+" ") {
				t.Errorf("%s: serve has no %s for %s", name, flag, v[0])
			}
		}
	}
}

// settings are the environment and the arguments that a container gives the binary.
type settings struct{ env, args []string }

func imageSettings(t *testing.T) (s settings) {
	assignment := regexp.MustCompile(`(?m)^(?:ENV)? +(MCPFW_\w+=\S+)`)
	for _, m := range assignment.FindAllStringSubmatch(repoFile(t, dockerfile), -1) {
		s.env = append(s.env, m[1])
	}
	return s
}

func composeSettings(t *testing.T) settings {
	var file struct {
		Services map[string]struct{ Environment map[string]string }
	}
	decode(t, compose, &file)
	s := imageSettings(t)
	for name, value := range file.Services["gateway-b"].Environment {
		s.env = append(s.env, name+"="+regexp.MustCompile(`\$\{.*\}`).ReplaceAllString(value, harness.OperatorToken))
	}
	return s
}

func kubernetesSettings(t *testing.T) settings {
	var deployment struct {
		Spec struct {
			Template struct {
				Spec struct {
					Containers []struct {
						Args []string
						Env  []struct{ Name, Value string }
					}
				}
			}
		}
	}
	decode(t, kubernetes, &deployment)
	s, container := imageSettings(t), deployment.Spec.Template.Spec.Containers[0]
	for _, v := range container.Env {
		s.env = append(s.env, v.Name+"="+v.Value)
	}
	s.args = container.Args[1:]
	return s
}

// This test runs no container. It gives the real binary each file's settings, and replaces only the folder
// /etc/mcpfw, the state and the address.
func TestAGatewayStartsWithTheShippedSettings(t *testing.T) {
	policy := harness.Dir(t, map[string]string{
		"policy.yaml": "policies: {p: {level: tight}}\ncallers: {a: {key_sha256: " + strings.Repeat("ab", 32) + "}}",
	})
	etc := harness.Dir(t, map[string]string{"bundle/.keep": "", "trust/.keep": ""})
	for _, dirs := range [][2]string{{".", "."}, {"bundle", "trust"}} {
		key := filepath.Join(etc, dirs[1], "signing")
		harness.Run(t, "key", "signing", key)
		harness.Run(t, "compile", policy, "--sign", key+".key", "-o", filepath.Join(etc, dirs[0], "bundle.json"))
	}
	moved := func(all []string) (out []string) {
		for _, s := range all {
			out = append(out, strings.ReplaceAll(s, "/etc/mcpfw", etc))
		}
		return out
	}
	for host, s := range map[string]settings{
		"localhost": imageSettings(t), "gateway-b:8787": composeSettings(t), "mcpfw.agents.svc": kubernetesSettings(t),
	} {
		t.Run(host, func(t *testing.T) {
			// The harness always passes a bundle, so pass the one from the settings that way instead.
			args := slices.DeleteFunc(moved(s.args), func(arg string) bool { return strings.HasPrefix(arg, "--bundle=") })
			bundle := ""
			for _, setting := range slices.Concat(moved(s.env), moved(s.args)) {
				if name, value, _ := strings.Cut(setting, "="); name == "MCPFW_BUNDLE" || name == "--bundle" {
					bundle = value
				}
			}
			g := harness.Start(t,
				harness.Options{Policy: "--bundle=" + bundle, Env: moved(s.env), Args: append(args, "--log-format=text")})
			res := g.Do("GET", "/v1/policies", "", "Host", host, "X-Operator-Token", harness.OperatorToken)
			if res.Status != 200 {
				t.Errorf("status %d: %s", res.Status, res.Body)
			}
			check := regexp.MustCompile(`HEALTHCHECK .* CMD \["[^"]*", "(\w+)"\]`).FindStringSubmatch(repoFile(t, dockerfile))
			health := harness.Command(t, check[1])
			health.Env = append(health.Env, "MCPFW_LISTEN="+strings.TrimPrefix(g.URL, "http://"))
			if out, err := health.CombinedOutput(); err != nil {
				t.Errorf("the health check: %v\n%s", err, out)
			}
		})
	}
}

// GitHub pastes a ${{ }} expression into a script before the shell reads it, which allows shell injection.
func TestNoWorkflowScriptHasAnExpression(t *testing.T) {
	workflows, _ := filepath.Glob(filepath.Join(testenv.Root(), ".github", "workflows", "*.yml"))
	scripts := 0
	var walk func(file string, n *yaml.Node)
	walk = func(file string, n *yaml.Node) {
		for i, child := range n.Content {
			if n.Kind == yaml.MappingNode && i%2 == 1 && n.Content[i-1].Value == "run" {
				scripts++
				if strings.Contains(child.Value, "${{") {
					t.Errorf("%s:%d: pass the value through env", file, child.Line)
				}
			}
			walk(file, child)
		}
	}
	for _, file := range append(workflows, filepath.Join(testenv.Root(), ".github", "actions", "check", "action.yml")) {
		var root yaml.Node
		if err := yaml.Unmarshal([]byte(read(t, file)), &root); err != nil {
			t.Fatal(err)
		}
		walk(file, &root)
	}
	if scripts < 3 {
		t.Errorf("found %d scripts", scripts)
	}
}
