package gateway

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"unicode"

	"github.com/mcpfw/mcpfw/internal/textfile"
	"github.com/mcpfw/mcpfw/lang"
)

// checkForFailedSave returns an error for a change of the files that looks like a failed save. What is left after one
// often compiles, and allows more. A person confirms such a change with a signal or a restart.
func (g *Gateway) checkForFailedSave(old, next *lang.Document) error {
	loss := g.lossBetween(old, next)
	switch {
	case loss == "":
		return nil
	case runtime.GOOS == "windows":
		return fmt.Errorf("%s, as after a failed save; if that is meant, restart the gateway", loss)
	}
	return fmt.Errorf("%s, as after a failed save; if that is meant, send the gateway SIGHUP", loss)
}

func (g *Gateway) lossBetween(old, next *lang.Document) string {
	if i := slices.IndexFunc(g.filledFiles, isBlank); i >= 0 {
		return g.filledFiles[i] + " is now empty"
	}
	if len(old.Callers) > 0 && len(next.Callers) == 0 {
		return "no caller is left"
	}
	if _, anonymous, _ := g.callersOf(next); anonymous && !g.gate.AllowsAnonymous() {
		return "no agent is left among `callers`, so agent routes would need no key"
	}
	return ""
}

func withContent(files []string) []string { return slices.DeleteFunc(slices.Clone(files), isBlank) }

// isBlank reports whether a file has nothing but white space, byte order marks and the zeros that a crash leaves.
func isBlank(name string) bool {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() { // reading a pipe could block
		return false
	}
	f, err := os.Open(name)
	if err != nil {
		return false
	}
	defer f.Close()
	for text := bufio.NewReader(textfile.NewReader(f)); ; {
		r, _, err := text.ReadRune()
		if err != nil || !unicode.IsSpace(r) && r != 0 && r != '\uFEFF' {
			return errors.Is(err, io.EOF)
		}
	}
}
