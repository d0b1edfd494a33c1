package match

import (
	"slices"
	"strings"
)

// This file has the roots of Windows: drives such as C:/, shares such as //host/share, and their other spellings.

func isSeparator(c byte) bool { return c == '/' || c == '\\' }

func hasDrive(s string) bool { return len(s) > 2 && isLetter(s[0]) && s[1] == ':' && isSeparator(s[2]) }

// hasShare reports whether Windows takes a path's first name for a host or a device. Other systems take it for a folder.
func hasShare(s string) bool {
	return len(s) > 2 && isSeparator(s[0]) && isSeparator(s[1]) && !isSeparator(s[2])
}

func hasWindowsRoot(s string) bool { return hasDrive(s) || hasShare(s) }

// isOnWindows reports whether one of the call's folders is on a drive or a share.
func (call *ParsedCall) isOnWindows() bool {
	return hasWindowsRoot(call.Cwd) || hasWindowsRoot(call.Home) || hasWindowsRoot(call.Project)
}

// DependsOnWindows reports whether a path is read in another way if the call's folders are on Windows.
func DependsOnWindows(path string) bool {
	p := new(ParsedCall).parseFilePath(path, false)
	return p.anyOnWindows || slices.ContainsFunc(p.readings, func(r pathReading) bool { return r.notWindows })
}

// upperDrive gives a drive's letter one case, since no setting of Windows tells c: from C:.
func upperDrive(s string) string {
	if hasDrive(s) && s[0] >= 'a' {
		return strings.ToUpper(s[:1]) + s[1:]
	}
	return s
}

// cleanShare is [cleanPath] for //host/share/…, in which .. does not climb above the share.
func cleanShare(s string) (clean string, escapes bool) {
	host, rest, _ := strings.Cut(s[len("//"):], "/")
	share, rest, _ := strings.Cut(strings.TrimLeft(rest, "/"), "/")
	rest, escapes = cleanPath("/" + rest)
	return strings.TrimRight("//"+host+"/"+share+rest, "/"), escapes || host == ".." || share == ".." || share == "."
}

// mayBeAnyFile reports whether Windows may open a path, written with slashes, at a place that its names do not show. A
// device such as \\?\GLOBALROOT or a volume leads to any drive or share, and .. there climbs to other devices.
func mayBeAnyFile(s string) bool {
	if hasDevicePrefix(s) {
		device, escapes := cleanPath(s[len("//?/"):])
		first, _, _ := strings.Cut(Fold(device), "/")
		isKnown := dropDevicePrefix(s) != s || first == "pipe" || first == "nul"
		return escapes || !isKnown
	}
	if !hasShare(s) {
		return false
	}
	_, escapes := cleanShare(s)
	return escapes
}

func hasDevicePrefix(s string) bool {
	return strings.HasPrefix(s, "//?/") || strings.HasPrefix(s, "//./") || strings.HasPrefix(s, "/??/")
}

// dropDevicePrefix reads \\?\C:\x and /C:/x as C:/x, and \\?\UNC\host\x as //host/x.
func dropDevicePrefix(s string) string {
	rest := strings.TrimPrefix(s, "/")
	if hasDevicePrefix(s) {
		if rest = s[len("//?/"):]; hasPrefixFold(rest, "UNC/") {
			return "//" + strings.TrimLeft(rest[len("UNC/"):], "/")
		}
	}
	if hasDrive(rest) {
		return rest
	}
	return s
}

// cutDriveRelative splits C:x, which starts at the working directory of its drive.
func cutDriveRelative(s string) (drive, rest string, ok bool) {
	if len(s) > 2 && isLetter(s[0]) && s[1] == ':' && !isSeparator(s[2]) {
		return s[:2], s[2:], true
	}
	return "", "", false
}

// driveAliases returns a folded pattern on a drive under that drive's other names, and nothing for any other pattern.
func (p pathPattern) driveAliases() (aliases []pathPattern) {
	if len(p.globs) == 0 || !hasDrive(p.globs[0].pattern+"/") {
		return nil
	}
	letter, rest := p.globs[0].pattern[:1], p.globs[1:]
	// These are the administrative share, and the mounts of Git Bash, WSL and Cygwin.
	roots := []string{"/*/" + letter + "$", "/" + letter, "/mnt/" + letter, "/cygdrive/" + letter}
	// The root may be any drive's, so it stands for this one only if the rest of the pattern names something.
	if slices.ContainsFunc(rest, func(g Glob) bool { return !isAnyName(g) }) {
		roots = append(roots, "/")
	}
	for _, root := range roots {
		aliases = append(aliases, newPathPattern(append(splitPattern(root).globs, rest...)))
	}
	return aliases
}

// windowsAlias drops the parts of each name that Windows ignores: an alternate data stream, and trailing dots and
// spaces.
func windowsAlias(s string) string {
	if !strings.ContainsAny(s, ": ") && !strings.Contains(s, "./") && !strings.HasSuffix(s, ".") {
		return s
	}
	var b strings.Builder
	b.WriteString(s[:rootLength(s)])
	for name := range strings.SplitSeq(s[b.Len():], "/") {
		if stem, _, _ := strings.Cut(name, ":"); strings.TrimRight(stem, ". ") != "" {
			name = strings.TrimRight(stem, ". ")
		}
		b.WriteString(name + "/")
	}
	alias, _ := cleanPath(b.String())
	return alias
}
