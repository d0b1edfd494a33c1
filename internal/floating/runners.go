package floating

import (
	"slices"
	"strings"
	"sync"

	"github.com/mcpfw/mcpfw/lang/lazyregexp"
)

var runners = sync.OnceValue(func() []runner {
	return []runner{{
		commands: []string{"npx", "npm exec", "npm x", "pnpx", "pnpm dlx", "yarn dlx", "bunx", "bun x"},
		takesValue: oneOf("-c --call --registry --cache --prefix --node-options --userconfig -w --workspace --loglevel " +
			"--shell --script-shell --allow-build --reporter --dir -C --cwd -p --package"),
		names:   []string{"-p", "--package"},
		fixes:   []string{"--no", "--no-install", "--offline", "--before"},
		example: npmExample,
	}, {
		commands:   []string{"deno run", "deno x"},
		takesValue: oneOf("-c --config --import-map --cert --location --seed"),
		fixes:      []string{"--frozen", "--cached-only", "--lock"},
		example: func(text string) string {
			registry, name, _ := strings.Cut(text, ":")
			if example := npmExample(name); example != "" && (registry == "npm" || registry == "jsr") {
				return registry + ":" + example
			}
			return ""
		},
	}, {
		commands: []string{"uvx", "uv tool run", "pipx run"},
		takesValue: oneOf("-w --with --with-editable --with-requirements -p --python --index --default-index -i --index-url " +
			"--extra-index-url -f --find-links --index-strategy --keyring-provider --prerelease --resolution --directory " +
			"--project --env-file --cache-dir --config-file --color --link-mode --refresh-package --reinstall-package -P " +
			"--upgrade-package --python-preference --allow-insecure-host --overrides --pip-args"),
		names:   []string{"--from", "--spec"},
		fixes:   []string{"--offline", "--exclude-newer", "-c", "--constraints", "--constraint", "--path"},
		example: pythonExample,
	}, {
		commands:   []string{"go run"},
		takesValue: oneOf("-C -tags -ldflags -gcflags -mod -modfile -exec -p"),
		example: func(text string) string {
			if name, version, ok := strings.Cut(text, "@"); ok && !isLocal(text) && !isExactRef(version) {
				return name + "@v1.2.3"
			}
			return ""
		},
	}, {
		commands:   []string{"dnx", "dotnet dnx", "dotnet tool exec"},
		takesValue: oneOf("--source --add-source --configfile -v --verbosity"),
		fixes:      []string{"--version"},
		example:    npmExample,
	}, {
		commands:   []string{"docker run", "docker container run", "podman run", "podman container run", "nerdctl run"},
		takesValue: containerOptionTakesValue,
		fixes:      []string{"--pull=never"},
		example:    imageExample,
	}}
})

func oneOf(words string) func(string) bool {
	list := strings.Fields(words)
	return func(word string) bool { return slices.Contains(list, word) }
}

var (
	exactVersion = lazyregexp.New(`^=?v?\d+\.\d+\.\d+([-+][\w.+-]+)?$`)
	commit       = lazyregexp.New(`^[0-9a-f]{7,64}$`)
	localPath    = lazyregexp.New(`^([./\\~]|[A-Za-z]:[/\\]|(git\+)?file:|link:|workspace:)|\.(tgz|tar\.gz|whl|zip|py)$`)
	// A Python requirement is a name, perhaps extras, and then a version or an address.
	requirement   = lazyregexp.New(`^([\w.-]+(?:\[[^\]]*\])?)\s*(.*)$`)
	pythonVersion = lazyregexp.New(`^(@|===?)\s*v?\d[\w.!+-]*$`)
)

func isLocal(text string) bool { return localPath().MatchString(text) }

// isExactRef takes a git tag that looks like a version to be one.
func isExactRef(ref string) bool { return exactVersion().MatchString(ref) || commit().MatchString(ref) }

func npmExample(text string) string {
	// These run a local script, which has the tools.
	if isLocal(text) || text == "" || oneOf("tsx ts-node vite-node node bun deno")(text) {
		return ""
	}
	if address, ref, _ := strings.Cut(text, "#"); text[0] != '@' && !strings.Contains(text, "@npm:") &&
		!strings.Contains(text, "@file:") && strings.Contains(address, "/") {
		if isExactRef(strings.TrimPrefix(ref, "semver:")) {
			return ""
		}
		return address + "#COMMIT"
	}
	name, version := text, ""
	if at := strings.LastIndex(text, "@"); at > 0 && !strings.HasSuffix(text[:at], ":") {
		name, version = text[:at], text[at+1:]
	}
	if exactVersion().MatchString(version) || isLocal(version) && version[0] != '~' {
		return ""
	}
	return name + "@1.2.3"
}

func pythonExample(text string) string {
	if isLocal(text) || oneOf("python python3 fastmcp")(text) {
		return ""
	}
	if strings.Contains(text, "git+") {
		address, _, _ := strings.Cut(text, "#")
		if at := strings.LastIndex(address, "@"); at > strings.Index(address, "://") && strings.Count(address[:at], "/") > 2 {
			if isExactRef(address[at+1:]) {
				return ""
			}
			address = address[:at]
		}
		return address + "@COMMIT"
	}
	parts := requirement().FindStringSubmatch(text)
	if parts == nil || strings.Contains(text, "/") || pythonVersion().MatchString(parts[2]) {
		return ""
	}
	return parts[1] + "==1.2.3"
}

// containerOptionTakesValue lists the options without a value, since they are the few.
func containerOptionTakesValue(option string) bool {
	if letters, short := strings.CutPrefix(option, "-"); short && !strings.HasPrefix(letters, "-") {
		return len(strings.TrimLeft(letters, "itdPqD")) == 1 // A longer rest has the value joined to it.
	}
	return !oneOf("--rm --init --interactive --tty --detach --privileged --read-only --publish-all --quiet --debug " +
		"--no-healthcheck --oom-kill-disable --sig-proxy --use-api-socket --disable-content-trust --replace --rmi " +
		"--tls --tlsverify --tls-verify --no-hosts --env-host --read-only-tmpfs --remote")(option)
}

// imageExample takes a tag with a digit to be a version. One without, such as latest or main, is made to move.
func imageExample(text string) string {
	if strings.Contains(text, "@") || strings.HasPrefix(text, "localhost/") || commit().MatchString(text) {
		return ""
	}
	name, tag := text, ""
	if colon := strings.LastIndex(text, ":"); colon > strings.LastIndex(text, "/") {
		name, tag = text[:colon], text[colon+1:]
	}
	if tag == "local" || strings.ContainsAny(tag, "0123456789") && !strings.HasPrefix(tag, "latest") {
		return ""
	}
	return name + "@sha256:DIGEST"
}
