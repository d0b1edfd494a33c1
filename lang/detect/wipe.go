package detect

import (
	"path"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang/shell"
)

// wipes reports whether a command destroys a disk or a critical directory. dir is the working directory, or "" if that
// is unknown.
func wipes(name string, args []string, dir string) bool {
	critical := func(arg string) bool { return !strings.HasPrefix(arg, "-") && isCriticalDir(arg, dir) }
	isDisk := func(arg string) bool { return isDiskDevice(arg) || isDiskDevice(absolutePath(arg, dir)) }
	switch name {
	case "rm":
		// The test for -r and -R also catches PowerShell's -Recurse.
		return slices.Contains(args, "--no-preserve-root") || hasRecursiveOption(args) && slices.ContainsFunc(args, critical)
	case "chmod", "chown", "chgrp":
		return hasRecursiveOption(args) &&
			slices.ContainsFunc(args, func(arg string) bool { return critical(arg) && isSystemDir(absolutePath(arg, dir)) })
	case "mv":
		return len(args) > 1 && args[len(args)-1] == "/dev/null" && slices.ContainsFunc(args[:len(args)-1], critical)
	case "rsync":
		return len(args) > 2 &&
			slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "--del") }) &&
			critical(args[len(args)-1])
	case "find":
		return findWipes(args, dir)
	case "remove-item", "ri", "rd", "rmdir", "del", "erase":
		return slices.ContainsFunc(args, isWindowsRecursive) && slices.ContainsFunc(args, critical)
	case "dd":
		return slices.ContainsFunc(args, func(arg string) bool {
			return strings.HasPrefix(arg, "of=") && isDisk(arg[3:])
		})
	case "cp":
		return len(args) > 1 && isDisk(args[len(args)-1])
	case "mke2fs", "mkswap", "mkdosfs", "mkntfs", "newfs", "shred", "blkdiscard", "tee":
		return slices.ContainsFunc(args, isDisk)
	case "wipefs":
		return slices.ContainsFunc(args, isDisk) && (hasOption(args, "ao", "--all") || hasOption(args, "", "--offset"))
	case "sgdisk":
		return hasOption(args, "zZo", "--zap-all") || hasOption(args, "", "--clear")
	case "parted":
		return slices.ContainsFunc(args, isDisk) && (slices.Contains(args, "mklabel") || slices.Contains(args, "rm"))
	case "cryptsetup":
		return slices.Contains(args, "luksFormat") || slices.Contains(args, "erase") || slices.Contains(args, "luksErase")
	case "diskutil":
		return len(args) > 0 && (strings.Contains(strings.ToLower(args[0]), "erase") || strings.EqualFold(args[0], "zeroDisk"))
	case "format":
		return len(args) > 0 && len(args[0]) == 2 && hasDrive(args[0])
	case "format-volume", "clear-disk":
		return true
	}
	// mkfs on an image file is harmless, but a target in a variable may be a disk.
	return (name == "mkfs" || strings.HasPrefix(name, "mkfs.")) &&
		slices.ContainsFunc(args, func(arg string) bool { return isDisk(arg) || strings.HasPrefix(arg, "$") })
}

func hasRecursiveOption(args []string) bool { return hasOption(args, "rR", "--recursive") }

func isWindowsRecursive(arg string) bool {
	return strings.EqualFold(arg, "/s") || hasPrefixFold(arg, "-r")
}

// hasOption reports whether args contains an option, either as one of shortLetters or as longName, which may be
// abbreviated.
func hasOption(args []string, shortLetters, longName string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		if strings.HasPrefix(arg, "--") {
			return len(arg) > 2 && strings.HasPrefix(longName, arg)
		}
		return strings.HasPrefix(arg, "-") && strings.ContainsAny(arg, shortLetters)
	})
}

// findWipes reports whether a find command deletes everything under a critical directory, without filtering by name or
// age.
func findWipes(args []string, dir string) bool {
	critical, deletes, options := false, false, false
	for i, arg := range args {
		switch arg {
		case "-H", "-L", "-P":
		case "-delete":
			deletes = true
		case "-exec", "-execdir":
			deletes = deletes || i+1 < len(args) && slices.Contains([]string{"rm", "shred", "unlink"}, path.Base(args[i+1]))
		case "-name", "-iname", "-path", "-regex", "-mtime", "-mmin", "-atime", "-empty", "-newer":
			narrows := i+1 == len(args) || strings.Trim(args[i+1], "*.") != ""
			if narrows && !deletes && !slices.ContainsFunc(args, widensFind) {
				return false
			}
		default:
			options = options || strings.HasPrefix(arg, "-")
			critical = critical || !options && isCriticalDir(arg, dir)
		}
	}
	return critical && deletes
}

// listsCriticalDir reports whether a command prints a critical directory or all of its contents.
func listsCriticalDir(c shell.Command, dir string) bool {
	switch args := arguments(c); c.Program() {
	case "find":
		return findWipes(append(args, "-delete"), dir)
	case "echo", "printf":
		return wipes("rm", append(args, "-r"), dir)
	}
	return false
}

func widensFind(arg string) bool { return arg == "!" || arg == "-not" || arg == "-o" || arg == "-or" }

// home is a made-up path that stands for any user's home directory.
const home = "/home/~"

var homeWords = []string{"$HOME", "${HOME}", "${HOME:?}", "$env:USERPROFILE", "%USERPROFILE%"}

// absolutePath returns the clean absolute path that a word names, or "" if that depends on an unknown directory or
// variable.
func absolutePath(word, dir string) string {
	i := slices.IndexFunc(homeWords, func(h string) bool { return strings.HasPrefix(word, h) })
	if i >= 0 && !wordChars.at(word, len(homeWords[i])) {
		word = home + "/" + word[len(homeWords[i]):]
	}
	switch {
	case strings.HasPrefix(word, "~"):
		_, rest, _ := strings.Cut(word, "/")
		word = home + "/" + rest
	case hasDrive(word):
		word = "/" + strings.ReplaceAll(word[2:], `\`, "/")
	case strings.HasPrefix(word, "/"):
	case dir == "" || len(dir) > 256 || word == "" || word[0] == '$':
		return ""
	default:
		word = dir + "/" + word
	}
	return path.Clean(word)
}

func hasDrive(word string) bool { return letters.at(word, 0) && byteAt(word, 1) == ':' }

var wildcards = chars("*?.")

// trimWildcards drops the trailing segments of a path that match everything, as in /etc/*.
func trimWildcards(clean string) string {
	for len(clean) > 1 {
		parent, last := path.Split(clean)
		if !wildcards.all(last) && last != ".[!.]*" {
			break
		}
		clean = clean[:max(len(parent)-1, 1)]
	}
	return clean
}

var systemDirs = []string{
	"/bin", "/boot", "/dev", "/etc", "/home", "/lib", "/lib64", "/opt", "/proc", "/root", "/sbin", "/srv", "/sys",
	"/usr", "/var", "/mnt", "/media", "/usr/bin", "/usr/lib", "/usr/sbin", "/usr/local", "/var/lib",
	"/users", "/system", "/library", "/applications", "/volumes",
	"/c", "/mnt/c", "/windows", "/windows/system32", "/program files",
}

func isSystemDir(clean string) bool {
	clean = strings.ToLower(trimWildcards(clean))
	if clean == "/" || slices.Contains(systemDirs, clean) {
		return true
	}
	if len(clean) > 64 || !strings.ContainsAny(clean, "*?[") {
		return false
	}
	return slices.ContainsFunc(systemDirs, func(t string) bool {
		matched, _ := path.Match(clean, t) // a bad pattern selects nothing
		return matched
	})
}

// isCriticalDir reports whether a word names the root, a system directory, a home directory, or all the contents of
// such a directory.
func isCriticalDir(word, dir string) bool {
	if before, rest, ok := strings.Cut(word, "{"); ok && !strings.HasSuffix(before, "$") && len(word) < 256 {
		if list, after, ok := strings.Cut(rest, "}"); ok && !strings.Contains(after, "{") {
			return slices.ContainsFunc(strings.Split(list, ","), func(item string) bool {
				return isCriticalDir(before+item+after, dir)
			})
		}
	}
	clean := absolutePath(word, dir)
	if clean == "" {
		// The working directory is unknown, but from most of them ../../.. leads to a home directory or the root.
		rest := trimWildcards("/" + strings.ReplaceAll(path.Clean(word), "../", "./"))
		return rest == "/" && strings.Count(word, "..") >= 3
	}
	parent, _ := path.Split(strings.ToLower(trimWildcards(clean)))
	return isSystemDir(clean) || isServiceData(trimWildcards(clean)) || parent == "/home/" || parent == "/users/"
}

// Package managers keep lists under /var/lib, which builds remove and which can be fetched again.
var packageLists = listOf("apt apk yum dnf")

var databases = listOf("postgresql pgsql mysql mariadb mongodb mongo redis etcd elasticsearch clickhouse")

// isServiceData reports whether a path is a service's folder under /var/lib, or a database's data in there, as
// /var/lib/postgresql/16/main is.
func isServiceData(clean string) bool {
	rest, ok := strings.CutPrefix(clean, "/var/lib/")
	service, inside, _ := strings.Cut(rest, "/")
	switch {
	case !ok || strings.Contains(rest, shell.Gap):
		return false
	case inside == "":
		return !packageLists.has(service)
	}
	return databases.has(service) && !strings.Contains(path.Base(inside), ".") || service == "docker" && inside == "volumes"
}

var diskNames = []string{
	"sd", "hd", "vd", "xvd", "nvme", "mmcblk", "disk", "rdisk", "md", "dm-", "mapper/", "root", "block/", "ada", "da0",
	"da1",
}

func writesDisk(r shell.Redirect) bool {
	return isDiskDevice(r.Target.Text) ||
		slices.ContainsFunc(r.WorkDirs, func(dir string) bool { return isDiskDevice(shell.Resolve(dir, r.Target.Text)) })
}

func isDiskDevice(word string) bool {
	name, ok := strings.CutPrefix(path.Clean(word), "/dev/")
	return ok && slices.ContainsFunc(diskNames, func(d string) bool { return strings.HasPrefix(name, d) })
}
