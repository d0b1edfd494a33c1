package starter

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/envfile"
	"github.com/mcpfw/mcpfw/compiler"
	"github.com/mcpfw/mcpfw/compiler/lockfile"
	"github.com/mcpfw/mcpfw/internal/textfile"
)

// CheckDir refuses a directory with a file that the new policy would overwrite, or would read as one of its sources.
func CheckDir(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("start a policy: %w", err)
	}
	for _, entry := range entries {
		if name := entry.Name(); name == lockfile.Name || name == EnvFile || name[0] != '.' && compiler.IsSource(name) {
			return fmt.Errorf("%s exists already, and init overwrites nothing\n"+
				"  hint: every YAML and CUE file of a directory is part of its policy, so name a new one, as in `mcpfw init %s`",
				filepath.Join(dir, name), filepath.Join(dir, "policy"))
		}
	}
	return nil
}

// NeedsEnv reports whether the servers use any variables, and so need an [EnvFile].
func (s *Starter) NeedsEnv() bool { return len(s.Config.Variables) > 0 }

// Write creates the files and returns their paths. If it fails, it leaves none of them.
func (s *Starter) Write(dir string) (paths []string, err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, fmt.Errorf("start a policy: %w", err)
	}
	create := func(name string, text []byte, perm os.FileMode) {
		if path := filepath.Join(dir, name); err == nil {
			if err = textfile.Create(path, text, perm); err == nil {
				paths = append(paths, path)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.files)) {
		create(name, s.files[name].Data, 0o644)
	}
	if s.NeedsEnv() && err == nil {
		err = addToGitignore(dir) // first, so that git never sees the secrets
		create(EnvFile, s.envText(), 0o600)
	}
	if err != nil {
		for _, path := range paths {
			err = errors.Join(err, os.Remove(path))
		}
		return nil, err
	}
	return paths, nil
}

func (s *Starter) envText() []byte {
	var b strings.Builder
	b.WriteString("# The values of ${NAME} in the policy, for --env-file. Keep this file out of git.\n")
	for _, v := range s.Config.Variables {
		if v.FromClient {
			fmt.Fprintf(&b, "# The client supplies this one. If it does not, set it here:\n# %s=\n",
				v.Name)
		} else {
			b.WriteString(envfile.Line(v.Name, v.Value))
		}
	}
	return []byte(b.String())
}

// addToGitignore adds [EnvFile] to dir's .gitignore. It writes a line break first, because the file's last line may
// lack one.
func addToGitignore(dir string) error {
	f, err := os.OpenFile(filepath.Join(dir, ".gitignore"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return fmt.Errorf("keep the secrets out of git: %w", err)
	}
	line := EnvFile + "\n"
	if info, err := f.Stat(); err != nil || info.Size() > 0 {
		line = "\n" + line
	}
	_, err = f.WriteString(line)
	return errors.Join(err, f.Close())
}
