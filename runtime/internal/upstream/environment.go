package upstream

import (
	"cmp"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect"
	"github.com/mcpfw/mcpfw/lang/match"
)

// basicVariables are those of the gateway's that any program needs.
var basicVariables = []string{
	"HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER",
	"APPDATA", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATHEXT", "PROCESSOR_ARCHITECTURE",
	"PROGRAMFILES", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "TMP", "USERNAME", "USERPROFILE",
}

// networkVariables name proxies and certificate authorities, and pass in any letter case. Those that turn the check of
// certificates off are not among them.
var networkVariables = []string{
	"HTTP_PROXY", "HTTPS_PROXY", "FTP_PROXY", "ALL_PROXY", "NO_PROXY", "GRPC_PROXY", "NO_GRPC_PROXY",
	"SSL_CERT_FILE", "SSL_CERT_DIR", "NIX_SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH",
	"NODE_EXTRA_CA_CERTS", "NODE_USE_SYSTEM_CA", "NODE_USE_ENV_PROXY", "DENO_CERT", "DENO_TLS_CA_STORE",
	"NPM_CONFIG_CAFILE", "NPM_CONFIG_PROXY", "NPM_CONFIG_HTTPS_PROXY", "NPM_CONFIG_NOPROXY",
	"REQUESTS_CA_BUNDLE", "HTTPLIB2_CA_CERTS", "PIP_CERT", "PIP_PROXY", "UV_NATIVE_TLS", "UV_SYSTEM_CERTS",
	"AWS_CA_BUNDLE", "CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE", "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", "CARGO_HTTP_CAINFO",
}

// PassesToEveryChild reports whether children get a variable of the gateway's without `inherit_env`.
func PassesToEveryChild(name string) bool {
	return slices.Contains(basicVariables, foldName(name)) || slices.Contains(networkVariables, strings.ToUpper(name))
}

// An environment maps variables' names to their values.
type environment map[string]string

func gatewayEnvironment() environment {
	all := environment{}
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); name != "" {
			all[name] = value
		}
	}
	return all
}

// foldName returns a variable's name as the system compares it.
func foldName(name string) string {
	if runtime.GOOS == "windows" {
		return strings.ToUpper(name)
	}
	return name
}

// childEnvironment returns what a child gets of the gateway's variables, and then its `env`.
func (s *Server) childEnvironment(x *expander) []string {
	all := gatewayEnvironment()
	passed := all.inheritedBy(s.config, s.options.State)
	for name, value := range all {
		// A program may prefer https_proxy to the HTTPS_PROXY that `env` sets, so that wins in any letter case.
		isSet := func() bool { return sets(s.config, name, strings.ToUpper) }
		if slices.Contains(basicVariables, foldName(name)) ||
			slices.Contains(networkVariables, strings.ToUpper(name)) && !isSet() {
			passed[name] = value
		}
	}
	env := []string{} // with nil, the child would inherit the whole environment
	for name, value := range passed {
		env = append(env, name+"="+value)
		s.noteSecret(name, secretIn(name, value))
	}
	for name, value := range s.config.Env {
		env = append(env, name+"="+x.expand(value)) // The last of a name counts.
	}
	return env
}

// sets reports whether a server's `env` has a variable.
func sets(config lang.Server, name string, fold func(string) string) bool {
	names := slices.Collect(maps.Keys(config.Env))
	return slices.ContainsFunc(names, func(own string) bool { return fold(own) == fold(name) })
}

// inheritedBy returns the variables that a server gets by `inherit_env`. `state` is [Options.State].
func (all environment) inheritedBy(config lang.Server, state string) environment {
	inherited := environment{}
	for _, pattern := range config.InheritEnv {
		glob := match.NewGlob(foldName(pattern))
		_, byName := glob.Literal()
		for name, value := range all {
			if glob.Match(foldName(name)) && !lang.IsGatewayVariable(name) && !sets(config, name, foldName) &&
				(byName || !all.isGatewaySecret(name, state)) {
				inherited[name] = value
			}
		}
	}
	return inherited
}

// postgresCredentials are the variables from which the state's driver takes a credential, or the path of one.
var postgresCredentials = []string{"PGPASSWORD", "PGPASSFILE", "PGSERVICEFILE", "PGSSLKEY", "PGSSLPASSWORD"}

// isGatewaySecret reports whether a variable gives away a secret of the gateway's own, though its name is not MCPFW_*.
// A glob is not meant for it, so it passes only by its full name.
func (all environment) isGatewaySecret(name, state string) bool {
	value, name := strings.TrimSpace(all[name]), strings.ToUpper(name)
	state = strings.TrimSpace(cmp.Or(state, all["MCPFW_STATE"]))
	onPostgres := strings.HasPrefix(strings.ToLower(state), "postgres") && strings.Contains(state, "://")
	if onPostgres && (value == state || slices.Contains(postgresCredentials, name)) {
		return true
	}
	if strings.HasPrefix(name, "OTEL_EXPORTER_OTLP_") &&
		(strings.HasSuffix(name, "HEADERS") || strings.HasSuffix(name, "CLIENT_KEY") || len(credentialsInURL(value)) > 0) {
		return true
	}
	secrets := append(credentialsInURL(state), secretIn("", state))
	for own, ownValue := range all {
		if lang.IsGatewayVariable(own) {
			// During a rotation, it lists several keys.
			for key := range strings.SplitSeq(secretIn(own, strings.TrimSpace(ownValue)), ",") {
				secrets = append(secrets, strings.TrimSpace(key))
			}
		}
	}
	return slices.ContainsFunc(secrets, func(secret string) bool {
		return len(secret) >= minSecretLength &&
			(strings.Contains(value, secret) || slices.Contains(credentialsInURL(value), secret))
	})
}

// secretIn returns the part of a variable's value that may be a credential, or "".
func secretIn(name, value string) string {
	if u, err := url.Parse(value); err == nil && u.User != nil {
		if password, ok := u.User.Password(); ok && strings.Contains(value, password) {
			return password
		}
		return value
	}
	if !filepath.IsAbs(value) && (namesCredential(name) || detect.Scan(value, detect.Secret) != 0) {
		return value
	}
	return ""
}
