package match

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mcpfw/mcpfw/lang"
)

// The limits on a call's cwd, home and project.
const (
	maxFolderBytes = 4096
	maxFolderDepth = 128
)

// SetFolders gives the subject a call's cwd, home and project, in clean form. One that is in doubt stays empty.
func (s *Subject) SetFolders(call *lang.Call) {
	if call.Folders == (lang.Folders{}) {
		return
	}
	s.Folders = lang.Folders{Cwd: cleanFolder(call.Cwd), Home: cleanFolder(call.Home), Project: cleanFolder(call.Project)}
	if s.Project != "" && containsHome(s.Project, s.Home) {
		s.Project = ""
	}
	s.RunsInCwd = s.Cwd != "" && !call.MayRunElsewhere && !lang.NamesServer(call.Tool)
}

// cleanFolder resolves . and .. in an absolute path, and writes it with slashes. It returns "" for anything else.
func cleanFolder(folder string) string {
	if hasDrive(folder) {
		folder = strings.ReplaceAll(folder, `\`, "/")
	}
	if rootLength(folder) == 0 || len(folder) > maxFolderBytes || strings.Count(folder, "/") > maxFolderDepth ||
		!utf8.ValidString(folder) || strings.ContainsFunc(folder, unicode.IsControl) {
		return ""
	}
	clean, escapes := cleanPath(folder)
	if escapes {
		return ""
	}
	return clean
}

// containsHome reports whether a folder is the home or above it. If the home is not known, it may be any usual one.
func containsHome(folder, home string) bool {
	if rootLength(folder) == len(folder) {
		return true
	}
	candidates := homes
	if home != "" {
		candidates = []string{foldPath(home)}
	}
	within := splitPattern(quoteWildcards(windowsAlias(foldPath(folder))) + "/**")
	return slices.ContainsFunc(candidates, func(home string) bool { return within.match(home, false) })
}
