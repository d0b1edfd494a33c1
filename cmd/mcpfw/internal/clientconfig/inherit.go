package clientconfig

import (
	"os"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/lazyregexp"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/runtime/operator"
)

// A family is the variables that one kind of tool reads. Each field has words with spaces between them.
type family struct {
	// hints are the words, in a server's name or command, that show it to be of that kind.
	hints string
	// globs has what such a server inherits.
	globs string
	// selectors choose an account, a cluster or an installation, and are no credentials. Without one a server would turn
	// to the default in silence, so any server inherits those that are set.
	selectors string
}

var families = []family{
	{
		"aws awslabs amazon bedrock dynamodb s3 eks cloudwatch terraform pulumi", "AWS_*",
		"AWS_PROFILE AWS_DEFAULT_PROFILE AWS_REGION AWS_DEFAULT_REGION AWS_CONFIG_FILE AWS_SHARED_CREDENTIALS_FILE " +
			"AWS_ENDPOINT_URL",
	},
	// A kubeconfig often gets its token from a cloud's own program.
	{
		"kubernetes k8s kube kubectl helm eks gke aks argocd openshift",
		"KUBECONFIG HELM_* AWS_PROFILE AWS_REGION", "KUBECONFIG",
	},
	{
		"gcp gcloud bigquery firebase firestore vertex gke terraform pulumi",
		"CLOUDSDK_* GOOGLE_APPLICATION_CREDENTIALS GOOGLE_CLOUD_*",
		"CLOUDSDK_CONFIG CLOUDSDK_ACTIVE_CONFIG_NAME CLOUDSDK_CORE_PROJECT GOOGLE_CLOUD_PROJECT GOOGLE_APPLICATION_CREDENTIALS",
	},
	{"azure azmcp aks terraform pulumi", "AZURE_* ARM_*", "AZURE_CONFIG_DIR AZURE_SUBSCRIPTION_ID AZURE_TENANT_ID"},
	{"docker podman", "DOCKER_* CONTAINER_HOST XDG_RUNTIME_DIR", "DOCKER_HOST DOCKER_CONTEXT DOCKER_CONFIG"},
	{"github gh", "GH_* GITHUB_TOKEN GITHUB_PERSONAL_ACCESS_TOKEN GITHUB_HOST", "GH_HOST GH_CONFIG_DIR"},
	{"git ssh", "SSH_AUTH_SOCK GIT_*", ""},
	{
		"postgres postgresql pg psql",
		"PGHOST PGPORT PGDATABASE PGUSER PGPASSWORD PGPASSFILE PGSERVICE* PGSSL*", "PGSERVICE PGHOST",
	},
	{"vault", "VAULT_*", "VAULT_ADDR VAULT_NAMESPACE"},
	{"terraform", "TF_* TFE_*", "TF_WORKSPACE"},
	{"databricks", "DATABRICKS_*", "DATABRICKS_CONFIG_PROFILE"},
	{
		"playwright puppeteer chrome chromium browser",
		"DISPLAY WAYLAND_DISPLAY XAUTHORITY XDG_RUNTIME_DIR PLAYWRIGHT_* PUPPETEER_*", "",
	},
	// These choose a registry or an installation.
	{"", "", "NPM_CONFIG_REGISTRY npm_config_registry NPM_CONFIG_USERCONFIG UV_INDEX_URL UV_DEFAULT_INDEX PIP_INDEX_URL " +
		"VIRTUAL_ENV CONDA_PREFIX PYTHONPATH JAVA_HOME DOTNET_ROOT XDG_CONFIG_HOME"},
}

var (
	notInWord     = lazyregexp.New(`[^a-z0-9]+`)
	shellVariable = lazyregexp.New(`\$\{?([A-Za-z_]\w*)`)
)

// inheritEnv returns the globs of the variables that the client gives a server, and that the server is likely to read.
func (c client) inheritEnv(e *entry) []string {
	if len(e.command) == 0 {
		return nil
	}
	var globs []string
	for _, name := range e.inherit {
		if isVariable().MatchString(name) && !looksSecret(name) {
			globs = append(globs, name)
		} else {
			e.notef("not carried over: an item of env_vars that is not the name of a variable")
		}
	}
	if c.passesEnv != namedEnv {
		globs = slices.Concat(globs, e.familyVariables(), c.variablesInCommand(e.command), e.namesakeVariables())
	}
	if c.passesEnv == envWithoutSecrets {
		globs = slices.DeleteFunc(globs, heldBackByGemini().MatchString)
	}
	globs = slices.DeleteFunc(slices.Clone(globs), func(glob string) bool {
		isSet := func(p pair) bool { return p.name == glob }
		isWider := func(other string) bool { return other != glob && match.NewGlob(other).Match(glob) }
		return lang.IsGatewayVariable(glob) || slices.ContainsFunc(e.env, isSet) ||
			slices.ContainsFunc(globs, isWider)
	})
	slices.Sort(globs)
	return slices.Compact(globs)
}

var heldBackByGemini = lazyregexp.New(`TOKEN|SECRET|PASSWORD|PASSWD|KEY|AUTH|CREDENTIAL|CREDS|PRIVATE|CERT`)

func (e *entry) familyVariables() (globs []string) {
	// A folder's name says nothing of the server, nor does the host from which it is fetched.
	text := e.name
	for _, word := range e.command {
		if strings.Contains(word, "://") || strings.HasPrefix(word, "/") || strings.Contains(word, `\`) {
			word = word[strings.LastIndexAny(word, `/\`)+1:]
		}
		if word != strings.ToUpper(word) { // or it is a variable
			text += " " + word
		}
	}
	words := notInWord().Split(strings.ToLower(text), -1)
	for _, f := range families {
		if slices.ContainsFunc(strings.Fields(f.hints), func(hint string) bool { return slices.Contains(words, hint) }) {
			globs = append(globs, strings.Fields(f.globs)...)
		}
		for name := range strings.FieldsSeq(f.selectors) {
			if os.Getenv(name) != "" {
				globs = append(globs, name)
			}
		}
	}
	return globs
}

// variablesInCommand finds those that a command reads itself, as in `docker run -e NAME` and `sh -c 'x $NAME'`.
func (c client) variablesInCommand(words []string) (names []string) {
	for i := 1; i < len(words); i++ {
		name, isJoined := strings.CutPrefix(words[i], "--env=")
		if (isJoined || words[i-1] == "-e" || words[i-1] == "--env") && isVariable().MatchString(name) &&
			name == strings.ToUpper(name) && !looksSecret(name) {
			names = append(names, name)
		}
		if words[i-1] == "-c" || words[i-1] == "-lc" {
			for _, found := range shellVariable().FindAllStringSubmatch(c.syntax.pattern().ReplaceAllString(words[i], ""), -1) {
				names = append(names, found[1])
			}
		}
	}
	return names
}

// namesakeVariables finds those that are set and are named after the server, as LINEAR_API_KEY is after linear.
func (e *entry) namesakeVariables() (names []string) {
	stem := strings.TrimSuffix(strings.TrimSuffix(variableName(e.name), "_SERVER"), "_MCP")
	stem = strings.TrimPrefix(strings.TrimPrefix(stem, "MCP_"), "SERVER_")
	for _, name := range setVariables() {
		if strings.HasPrefix(name, stem+"_") {
			names = append(names, name)
		}
	}
	return names
}

func setVariables() (names []string) {
	for _, assignment := range os.Environ() {
		if name, value, _ := strings.Cut(assignment, "="); value != "" && isVariable().MatchString(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func matchesAny(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return match.NewGlob(glob).Match(name) })
}

// isShared reports whether a variable of the gateway's reaches servers that do not refer to it, or steers the gateway.
func (im *importer) isShared(name string) bool {
	return matchesAny(im.inherited, name) || operator.PassesToEveryChild(name) || lang.IsGatewayVariable(name) ||
		name == "PWD" || strings.HasPrefix(name, "XDG_") || strings.HasPrefix(name, "OTEL_")
}

// noteWithheldVariables names the variables that servers got from the client, and that none gets any more.
func (im *importer) noteWithheldVariables() {
	hasCommand := slices.ContainsFunc(im.Servers, func(s Server) bool { return s.URL == "" && !s.Disabled })
	names := slices.DeleteFunc(setVariables(), func(name string) bool {
		inFamily := slices.ContainsFunc(families, func(f family) bool { return matchesAny(strings.Fields(f.globs), name) })
		isUsed := slices.ContainsFunc(im.Variables, func(v Variable) bool { return v.Name == name }) || im.isReserved(name)
		return !secretName().MatchString(name) || !inFamily && !strings.HasSuffix(name, "_KEY") &&
			!strings.HasSuffix(name, "_TOKEN") || isUsed || im.isShared(name)
	})
	if hasCommand && im.client.passesEnv == wholeEnv && len(names) > 0 {
		im.notef("%s gives servers its whole environment, and the gateway does not. None gets %s: "+
			"if one needs that, add it to its inherit_env", im.client.name, strings.Join(names, ", "))
	}
}

// passOwnNeeds has a client that filters its environment pass on what the server inherits, and what the gateway reads.
func (c client) passOwnNeeds(s *Server) {
	var names []string
	switch {
	case c.name == codex && s.URL != "": // it passes the variables for certificates by itself
		names = strings.Fields("XDG_STATE_HOME HTTPS_PROXY HTTP_PROXY NO_PROXY https_proxy http_proxy no_proxy")
	case c.name == codex:
		names = append([]string{"XDG_STATE_HOME"}, s.InheritEnv...)
	case c.passesEnv == envWithoutSecrets && s.URL != "":
		names = slices.DeleteFunc([]string{"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"},
			func(name string) bool { return os.Getenv(name) == "" })
	}
	for _, name := range names {
		s.passed[name] = "${" + name + ":-}"
	}
}
