package gateway

import (
	"os"
	"path/filepath"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
)

// localFolders returns the user's home, and as the project the folder in which the gateway started. Either is empty
// if it is in doubt.
func localFolders(startFolder string) lang.Folders {
	home, _ := os.UserHomeDir()
	project, _ := filepath.Abs(startFolder)
	folders := match.CleanFolders(lang.Folders{Home: home, Project: project})
	if isHomeOrAbove(project, home) {
		folders.Project = ""
	}
	return folders
}

// isHomeOrAbove also knows the home under another name, as where /home is a link to /var/home.
func isHomeOrAbove(folder, home string) bool {
	return match.CleanFolders(lang.Folders{Home: followLinks(home), Project: followLinks(folder)}).Project == ""
}

func followLinks(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}
