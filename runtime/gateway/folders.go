package gateway

import (
	"os"
	"path/filepath"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
)

// localFolders returns the user's home, and as the project the folder in which the gateway started. Either is empty
// if it is in doubt.
func localFolders() lang.Folders {
	home, _ := os.UserHomeDir()
	project, _ := os.Getwd()
	folders := match.CleanFolders(lang.Folders{Home: home, Project: project})
	// The project may be the home under another name, as where /home is a link to /var/home.
	if match.CleanFolders(lang.Folders{Home: followLinks(home), Project: followLinks(project)}).Project == "" {
		folders.Project = ""
	}
	return folders
}

func followLinks(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}
