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
	MaxFolderBytes = 4096
	maxFolderDepth = 128
)

// CleanFolders returns the folders as conditions see them: clean, and with slashes. One that is in doubt is empty.
func CleanFolders(given lang.Folders) lang.Folders {
	clean := given.MapFolders(cleanFolder)
	if clean.Project != "" && containsHome(clean.Project, clean.Home) {
		clean.Project = ""
	}
	return clean
}

// cleanFolder resolves . and .. in an absolute path, and writes it with slashes. It returns "" for anything else.
func cleanFolder(folder string) string {
	if hasWindowsRoot(folder) {
		folder = dropDevicePrefix(strings.ReplaceAll(folder, `\`, "/"))
	}
	if rootLength(folder) == 0 || len(folder) > MaxFolderBytes || strings.Count(folder, "/") > maxFolderDepth ||
		!utf8.ValidString(folder) || strings.ContainsFunc(folder, unicode.IsControl) {
		return ""
	}
	clean, escapes := cleanPath(folder)
	if hasShare(folder) {
		clean, escapes = cleanShare(folder)
	}
	if escapes || trim(clean) != clean {
		return ""
	}
	return clean
}

// containsHome reports whether a folder is the home or above it. If the home is not known, it may be any usual one.
func containsHome(folder, home string) bool {
	if rootLength(folder) == len(folder) {
		return true
	}
	folder, _ = cleanPath(windowsAlias(foldPath(folder)))
	if home != "" {
		home, _ = cleanPath(home)
		rest, ok := strings.CutPrefix(foldPath(home), folder)
		return ok && (rest == "" || rest[0] == '/')
	}
	within := splitPattern(quoteWildcards(folder) + "/**")
	return slices.ContainsFunc(homes, func(home string) bool { return within.match(home, false) })
}
