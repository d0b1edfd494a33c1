package upstream

import (
	"fmt"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect"
	"github.com/mcpfw/mcpfw/lang/lazyregexp"
)

// Identity tells a server from any other that a gateway may know under the same name.
type Identity struct {
	// Address is the server's URL or command for a person to read, without secrets.
	Address string
	// Settings has all that decides where a call goes. It leaves out credentials from the environment, so that it
	// outlasts their rotation, but may have other secrets: store only a keyed hash of it.
	Settings []string
}

// Identify returns a server's identity in this process's environment and working directory.
func Identify(config lang.Server) Identity {
	var id Identity
	add := func(setting, name, text string) {
		id.Settings = append(id.Settings, setting, name, expandExceptCredentials(name, text))
	}
	addMap := func(setting string, values map[string]string) {
		for _, name := range slices.Sorted(maps.Keys(values)) {
			add(setting, name, values[name])
		}
	}
	add("url", "", config.URL)
	addMap("headers", config.Headers)
	addMap("env", config.Env)
	if o := config.OAuth; o != nil {
		add("oauth", "", o.TokenURL)
		add("oauth", "client_id", o.ClientID)
		add("oauth", "scopes", strings.Join(o.Scopes, " "))
		// These are left out when they are not set, so that approvals from before they existed still fit.
		if o.Flow != lang.ClientCredentials {
			add("oauth", "flow", string(o.Flow))
			add("oauth", "audience", o.Audience)
		}
		if o.Resource != nil {
			add("oauth", "resource", *o.Resource)
		}
	}
	if len(config.Command) == 0 {
		id.Address = shownURL(config.URL)
		return id
	}
	inherited := gatewayEnvironment().inheritedBy(config, "")
	for _, name := range slices.Sorted(maps.Keys(inherited)) {
		id.Settings = append(id.Settings, "inherit_env", name, exceptCredential(name, inherited[name], false))
	}
	words := slices.Clone(config.Command)
	for i, word := range config.Command {
		option := credentialOption(config.Command, i)
		add("command", option, word)
		words[i] = lang.ReplaceEnvDefaults(word, shownDefault)
		if strings.HasPrefix(word, option+"=") {
			words[i] = option + "=[redacted]"
		} else if option != "" {
			words[i] = "[redacted]"
		}
	}
	// Without `dir`, a child runs in the gateway's working directory. Abs fails only if that is gone.
	dir, _ := filepath.Abs(expand(config.Dir))
	program := exec.Command(findProgram(expand(config.Command[0]), expand(config.Env["PATH"]))).Path
	id.Settings = append(id.Settings, dir, program)
	id.Address = shown(strings.Join(words, " ")) + " in " + dir
	return id
}

// shownDefault returns a default that is in effect as the literal that it is, and otherwise the variable.
func shownDefault(name, fallback string) string {
	if os.Getenv(name) != "" || detect.NamesCredential(name) {
		return "${" + name + "}"
	}
	return fallback
}

// credentialOption returns the option, such as --password, that gives a credential in a command's word, or "".
func credentialOption(command []string, i int) string {
	if i > 0 && strings.HasPrefix(command[i-1], "-") && !strings.Contains(command[i-1], "=") &&
		!strings.HasPrefix(command[i], "-") && detect.NamesCredential(command[i-1]) {
		return command[i-1]
	}
	if name, _, ok := strings.Cut(command[i], "="); ok && detect.NamesCredential(name) {
		return name
	}
	return ""
}

// expand leaves a variable that is not set empty. Such a server does not start.
func expand(text string) string {
	expanded, _ := lang.ExpandEnv(text, os.LookupEnv)
	return expanded
}

// credentialKind matches the start of a key that says what it is for, such as sk_test_ or sk_live_.
var credentialKind = lazyregexp.New(`^([a-z]{2,8}[_-])*`)

// expandExceptCredentials expands the value of a named setting, but puts a variable's name for its credential.
func expandExceptCredentials(setting, text string) string {
	wholeIsCredential := detect.NamesCredential(setting) && len(lang.EnvReference().FindAllString(text, 2)) == 1
	return lang.EnvReference().ReplaceAllStringFunc(text, func(ref string) string {
		name, fallback, hasFallback := lang.SplitEnvReference(ref)
		if hasFallback && os.Getenv(name) == "" {
			return fallback // the policy writes it out, so it counts like any literal
		}
		return exceptCredential(name, os.Getenv(name), wholeIsCredential)
	})
}

// exceptCredential returns a variable's value or, in place of a credential, its name.
func exceptCredential(name, value string, isCredential bool) string {
	if u, err := url.Parse(value); err == nil && u.Host != "" {
		return u.Redacted()
	}
	if filepath.IsAbs(value) || strings.HasPrefix(value, ".") || strings.HasPrefix(value, "arn:") {
		return value // it says where a credential is
	}
	isToken := !strings.ContainsAny(value, " ;") && detect.Scan(value, detect.Secret) != 0
	if isCredential || detect.NamesCredential(name) || isToken && !strings.Contains(value, ":") {
		return fmt.Sprintf("%s${%s}", credentialKind().FindString(value), name)
	}
	return value
}

// shownURL returns a URL's origin, and its path if the policy writes that out.
func shownURL(written string) string {
	u, err := url.Parse(expand(written))
	if err != nil {
		return ""
	}
	if !strings.Contains(written, u.Path) {
		u.Path = "/…"
	}
	return shown(u.Scheme + "://" + u.Host + u.Path)
}

var urlPassword = lazyregexp.New(`(://[^/:@ ]*):[^/ ]*@`)

func shown(text string) string {
	text, _ = detect.Redact(urlPassword().ReplaceAllString(text, "$1@"), detect.Secret)
	return plain.Cut(text, 300)
}
