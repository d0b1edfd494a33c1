package match

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// filePath contains the readings of one value as a file path: every path that some server might decode it to.
type filePath struct {
	readings []pathReading
	// The guesses are further paths that the value may mean on some machines, such as /root/x for ~/x. A guess can make a
	// restriction match, but never satisfies a permission.
	guesses []string
	// The unsafe flag is set if a reading starts with ~, or uses .. to leave its starting directory.
	unsafe       bool
	anyOnWindows bool // see [mayBeAnyFile]
	overLimit    bool
	onWindows    bool // as the call's folders show
}

// pathReading is a path with . and .. resolved. The working directory itself is the empty path.
type pathReading struct {
	exact, folded string
	// The unparsed flag is set if this reading takes a file: URI literally, as a relative path that starts with "file:".
	unparsed bool
	// A path with a drive or a share may have one reading on Windows and another elsewhere.
	onlyWindows, notWindows bool
}

// The limits on one value. A file: URI with a query, escapes and backslashes has about a dozen readings.
const (
	maxPathReadings = 24
	maxReadingBytes = 8 << 20 // of all readings after the first
)

var pathOverLimit = fmt.Sprintf("a path is over the limit of %d ways to decode it, or of %d MiB for them all",
	maxPathReadings, maxReadingBytes>>20)

// pathDecoders are the transformations that servers apply to a path. They are tried in any order, any number of times.
var pathDecoders = []func(string) string{
	percentDecode,
	func(s string) string { return strings.ReplaceAll(s, `\`, "/") },
	func(s string) string { before, _, _ := strings.Cut(s, "\x00"); return before },
	trim,
	applyBestFit,
	dropDevicePrefix,
}

// parseFilePath finds the readings of a path. With isURIArg, a file: URI is not also taken for a name in the cwd.
func (call *ParsedCall) parseFilePath(text string, isURIArg bool) *filePath {
	p := &filePath{onWindows: call.isOnWindows()}
	spellings := append(make([]string, 0, 4), text)
	add := func(spelling string) {
		if !slices.Contains(spellings, spelling) {
			spellings = append(spellings, spelling)
		}
	}
	for i := 0; i < len(spellings); i++ {
		spelling := spellings[i]
		for _, decode := range pathDecoders {
			add(decode(spelling))
		}
		uri := isFileURI(spelling)
		if uri {
			for _, local := range fileURIPaths(spelling) {
				add(local)
			}
		}
		if len(spellings) > maxPathReadings || (len(spellings)-1)*len(text) > maxReadingBytes {
			return &filePath{overLimit: true}
		}
		p.add(call, spelling, uri, uri && isURIArg)
	}
	if slices.ContainsFunc(p.guesses, func(guess string) bool { return strings.Contains(guess, "~") }) {
		p.guessMarked(func(name string) bool { return isShortName(name) && !hasSearchMark(name) })
	}
	if hasSearchMark(text) {
		p.guessMarked(func(name string) bool { return hasSearchMark(name) && len(name) <= maxNameBytes })
	}
	return p
}

// anyUser stands for the unknown owner of a home directory. It is not valid UTF-8, so no JSON string contains it.
const anyUser = "\xff"

var homes = []string{"/root", "/home/" + anyUser, "/users/" + anyUser, "/var/root", "c:/users/" + anyUser}

func (p *filePath) add(call *ParsedCall, spelling string, unparsed, isAbsolute bool) {
	meant := spelling
	reading, escapes := p.addGuesses(spelling)
	isAbsolute = isAbsolute || rootLength(spelling) > 0 || hasWindowsRoot(spelling) && hasWindowsRoot(call.Cwd)
	if call.Cwd != "" && !isAbsolute {
		inCwd := strings.TrimSuffix(call.Cwd, "/") + "/" + spelling
		resolved, leavesRoot := p.addGuesses(inCwd)
		if call.RunsInCwd && !mayStartElsewhere(spelling) {
			meant, reading, escapes = inCwd, resolved, leavesRoot
		}
	}
	reading.unparsed = unparsed
	// On Windows a backslash is a separator, and another spelling has the path without its device prefix.
	reading.notWindows = hasShare(meant) || hasDrive(meant) && strings.Contains(meant, `\`)
	p.addReading(reading, escapes)
	if !strings.Contains(meant, `\`) {
		p.anyOnWindows = p.anyOnWindows || mayBeAnyFile(meant)
		if hasShare(meant) && dropDevicePrefix(meant) == meant {
			share, _ := cleanShare(meant)
			p.addReading(pathReading{exact: share, folded: foldPath(share), onlyWindows: true}, false)
		}
	}
	if drive, rest, ok := cutDriveRelative(spelling); ok {
		p.addGuesses(rest)
		p.addGuesses(drive + "/" + rest)
		p.addGuesses(call.Cwd + "/" + rest)
	}
	if rest, ok := cutHome(spelling); ok {
		p.unsafe = true
		p.guessUnderHome(foldPath(rest), call.Home)
	}
}

func (p *filePath) addReading(r pathReading, escapes bool) {
	if !slices.Contains(p.readings, r) {
		p.readings = append(p.readings, r)
	}
	p.unsafe = p.unsafe || escapes
}

// addGuesses cleans a path, and adds what it may mean on a file system that ignores case or parts of names.
func (p *filePath) addGuesses(spelling string) (r pathReading, escapes bool) {
	r.exact, escapes = cleanPath(spelling)
	r.exact, r.folded = upperDrive(r.exact), foldPath(r.exact)
	p.guess(r.folded)
	if rest := trimDotDots(r.folded); rest != r.folded {
		p.guess(rest)
		p.guess("/" + rest)
	}
	if alias := windowsAlias(r.folded); alias != r.folded {
		p.guess(alias)
	}
	return r, escapes
}

// guessUnderHome adds a path under each usual home, and under the call's own if that is known.
func (p *filePath) guessUnderHome(rest, known string) {
	for _, home := range homes {
		resolved, _ := cleanPath(home + "/" + rest)
		p.guess(resolved)
	}
	if known != "" {
		p.addGuesses(known + "/" + rest)
	}
	// A server's working directory may be the home directory, so a dot file such as ~/.ssh/config is also tried as the
	// relative path .ssh/config.
	if relative, _ := cleanPath("./" + rest); strings.HasPrefix(relative, ".") {
		p.guess(trimDotDots(relative))
	}
}

// mayStartElsewhere reports whether a relative path starts like a home, a variable, a drive, a host or a URL, so that a
// tool may not resolve it against its working directory.
func mayStartElsewhere(relative string) bool {
	first, _, _ := strings.Cut(relative, "/")
	return strings.IndexAny(first, "~$%") == 0 || strings.Contains(first, ":")
}

func (p *filePath) guess(s string) {
	if !slices.Contains(p.guesses, s) {
		p.guesses = append(p.guesses, s)
	}
}

// guessMarked adds the guesses in which [anyUser] starts each name that stands for others.
func (p *filePath) guessMarked(standsForOthers func(name string) bool) {
	for _, guess := range p.guesses {
		names := strings.Split(guess, "/")
		for i, name := range names {
			if standsForOthers(name) {
				names[i] = anyUser + name
			}
		}
		p.guess(strings.Join(names, "/"))
	}
}

// foldPath normalises a path as a case-insensitive file system would.
func foldPath(s string) string { return Fold(norm.NFC.String(s)) }

// cleanPath resolves . and .. lexically, and reports whether the path leaves its starting directory.
func cleanPath(s string) (clean string, escapes bool) {
	root := s[:rootLength(s)]
	rest := strings.TrimLeft(s[len(root):], "/")
	clean = path.Clean(rest)
	if clean == "." {
		clean = ""
	}
	escapes = clean == ".." || strings.HasPrefix(clean, "../")
	if root == "" {
		return clean, escapes
	}
	clean = trimDotDots(clean)
	if len(root)+len(clean) == len(s) {
		return s, escapes
	}
	return root + clean, escapes
}

// rootLength returns the length of the "/" or "c:/" that starts an absolute path, or 0.
func rootLength(s string) int {
	switch {
	case strings.HasPrefix(s, "/"):
		return 1
	case hasDrive(s) && s[2] == '/':
		return 3
	}
	return 0
}

func trimDotDots(clean string) string {
	for strings.HasPrefix(clean, "../") {
		clean = clean[len("../"):]
	}
	if clean == ".." {
		return ""
	}
	return clean
}

// cutHome returns the path after its first segment, and reports whether a server may expand that segment to a home
// directory.
func cutHome(s string) (string, bool) {
	first, rest, _ := strings.Cut(s, "/")
	return rest, strings.HasPrefix(first, "~") || first == "$HOME" || first == "${HOME}" ||
		strings.EqualFold(first, "%USERPROFILE%")
}

// StartsAtHome reports whether a path pattern starts with ~, or with another name for a home directory.
func StartsAtHome(pattern string) bool {
	clean, _ := cleanPath(pattern)
	_, ok := cutHome(clean)
	return ok
}

var wideSeparators = strings.NewReplacer("\uff0e", ".", "\uff0f", "/", "\uff3c", `\`, "\u2215", "/", "\u2024", ".")

// applyBestFit replaces the characters that Windows best-fit conversion turns into dots and separators.
func applyBestFit(s string) string {
	if strings.IndexByte(s, 0xef) < 0 && strings.IndexByte(s, 0xe2) < 0 {
		return s
	}
	return wideSeparators.Replace(s)
}

var overlongUTF8 = strings.NewReplacer("\xc0\xae", ".", "\xc0\xaf", "/", "\xc1\x9c", `\`)

// percentDecode decodes valid escapes and keeps invalid ones, as lenient decoders do.
func percentDecode(s string) string {
	if !strings.Contains(s, "%") {
		return s
	}
	decoded := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		c := s[i]
		if c == '%' && i+2 < len(s) && isHex(s[i+1]) && isHex(s[i+2]) {
			n, _ := strconv.ParseUint(s[i+1:i+3], 16, 8)
			c, i = byte(n), i+2
		}
		decoded = append(decoded, c)
	}
	return strings.ToValidUTF8(overlongUTF8.Replace(string(decoded)), "\ufffd")
}

func isHex(c byte) bool { return '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'f' }

func isFileURI(s string) bool {
	scheme, _ := cutScheme(tidyURL(s))
	return scheme == "file"
}

// fileURIPaths returns the paths that URI parsers, and servers that only drop the scheme, would open.
func fileURIPaths(uri string) []string {
	_, rest := cutScheme(tidyURL(uri))
	var paths []string
	if after, ok := strings.CutPrefix(rest, "//"); ok {
		host, local, _ := strings.Cut(after, "/")
		rest = "/" + local
		if host != "" && !strings.EqualFold(host, "localhost") {
			paths = append(paths, after, "/"+after)
		}
	} else if rootLength(rest) == 0 {
		paths, rest = append(paths, rest), "/"+rest
	}
	rest = dropDevicePrefix(rest)
	if end := strings.IndexAny(rest, "?#"); end >= 0 {
		paths = append(paths, rest[:end])
	}
	return append(paths, rest)
}
