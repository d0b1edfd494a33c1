package compiler

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/mcpfw/mcpfw/compiler/internal/syntax"
	"github.com/mcpfw/mcpfw/internal/cafile"
	"github.com/mcpfw/mcpfw/lang/lazyregexp"
)

// absolutePath matches an absolute path of any system, so that a policy compiles the same everywhere.
var absolutePath = lazyregexp.New(`^([A-Za-z]:)?[/\\]`)

// caCertificates returns the certificates of a `ca_file` that is kept with the policy. It returns "" for a file that the
// gateway reads.
func (c *compilation) caCertificates(n *syntax.Node) string {
	if n == nil || strings.Contains(n.Text, "${") || absolutePath().MatchString(n.Text) {
		return ""
	}
	if strings.Contains(n.Text, "-----BEGIN") {
		c.errs.Addf(n.Place, "ca_file takes a path, not the file's text").
			Hintf("save the certificate beside this file, and write `ca_file: ca.pem`")
		return ""
	}
	name := c.resolvePath(path.Dir(filepath.ToSlash(n.Place.File)), n.Text)
	c.caFiles = append(c.caFiles, c.displayPath(name))
	data, err := c.readRegular(name, cafile.MaxBytes)
	if err != nil {
		c.errs.Addf(n.Place, "read the ca_file: %v", err).
			Hintf("a relative path starts at this file; the gateway reads one that is absolute or has ${NAME}, such as ${HOME}")
		return ""
	}
	certificates, err := cafile.Parse(data)
	if err != nil {
		c.errs.Addf(n.Place, "%s %v", syntax.Quote(n.Text), err).Hintf("%s", cafile.Hint)
	} else if cafile.HasPrivateKey(data) {
		c.errs.Addf(n.Place, "%s has a private key, which must not be kept with a policy", syntax.Quote(n.Text)).
			Hintf("keep only the certificate")
	}
	return certificates
}
