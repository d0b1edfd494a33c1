// Package clientconfig imports the MCP servers from a client's configuration file, and words the entries that put the
// gateway in their place. It moves the servers' secrets into environment variables.
//
// Start with [Load]. client.go has what differs between clients, and each has a file that reads its format.
package clientconfig

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// Config contains the imported servers and their variables. The zero value has none.
type Config struct {
	Servers []Server
	// Variables are the variables that Servers refer to, in order of first use.
	Variables []Variable
	// Notes tell the user what was left out or changed.
	Notes []string
	// Project is the folder at which the servers' relative paths start. It is "" unless the client's file and the policy
	// are both in one project, and so can be committed together.
	Project string
	// Applied names the policy's directory to `serve --applied`. It is "" if only an absolute path can.
	Applied string

	client  client
	section []string // the keys under which the file lists its servers
}

// Server is an imported server, with ${NAME} for each secret.
type Server struct {
	Name string
	lang.Server
	// Reason says why the server is disabled, if it is.
	Reason string
	// SwitchedOff says that it is the user who has disabled it, in the client.
	SwitchedOff bool

	// The rest is for the server's new entry.
	clientName string
	section    []string
	kept       []jsonval.Member  // settings that the client itself applies
	passed     map[string]string // variables that the client must give the gateway, with their values in its syntax
	switches   []toolSwitches
}

// Variable is an environment variable that the gateway needs for an imported server.
type Variable struct {
	Name, Value string
	// FromClient says that the client supplies it, from its environment, a file or its user. It has a Value only if that
	// is needed to start the server now.
	FromClient bool
	// IsDefault says that Value counts only if the environment has none.
	IsDefault bool
}

// Lookup returns a variable's value from the configuration, or else from this process's environment.
func (c *Config) Lookup(name string) (string, bool) {
	if name == "PWD" && c.Project != "" {
		return c.Project, true
	}
	hasValue := func(v Variable) bool {
		return v.Name == name && (v.Value != "" || !v.FromClient) && (!v.IsDefault || os.Getenv(name) == "")
	}
	if i := slices.IndexFunc(c.Variables, hasValue); i >= 0 {
		return c.Variables[i].Value, true
	}
	return os.LookupEnv(name)
}

// Startable returns a server's settings for this process, which need not run in the project's folder.
func (c *Config) Startable(s *Server) lang.Server {
	settings := s.Server
	dir, _ := lang.ExpandEnv(s.Dir, c.Lookup) // starting the server reports the error
	if c.Project != "" && s.URL == "" && !filepath.IsAbs(dir) {
		settings.Dir = "${PWD}/" + s.Dir
	}
	return settings
}

// Redact removes secrets from a server's error message. It replaces each variable's value with ${NAME}, unless the
// value is very short, and then redacts whatever the secret detectors find.
func (c *Config) Redact(text string) string {
	const shortest = 4
	for _, v := range c.Variables {
		if value, _ := c.Lookup(v.Name); len(value) >= shortest {
			text = strings.ReplaceAll(text, value, "${"+v.Name+"}")
		}
	}
	text, _ = detect.Redact(text, detect.Secret)
	return text
}

// Load reads a client's file, for a policy that will be in policyDir. Its errors never quote a value, which might be a
// secret.
func Load(path, policyDir string) (*Config, error) {
	f, err := openFile(path)
	if err != nil {
		return nil, err
	}
	entries := f.client.read(f)
	switch {
	case f.err != nil:
		return nil, f.err
	case len(entries) == 1 && entries[0].leftOut == noAddress:
		return nil, fmt.Errorf("%s: server %q: %s", path, entries[0].name, noAddress)
	}
	config := &Config{client: f.client, section: f.section, Notes: f.notes}
	config.Project, config.Applied = f.portablePaths(policyDir)
	im := importer{Config: config, file: f}
	im.addAll(entries)
	if f.err != nil {
		return nil, f.err
	}
	return config, nil
}
