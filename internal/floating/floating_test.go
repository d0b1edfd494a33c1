package floating

import (
	"strings"
	"testing"
)

// In these commands, + stands for a space within a word, except in git+.
func words(command string) []string {
	list := strings.Fields(command)
	for i, word := range list {
		if !strings.Contains(word, "git+") {
			list[i] = strings.ReplaceAll(word, "+", " ")
		}
	}
	return list
}

func TestFloating(t *testing.T) {
	for command, want := range map[string]string{
		"npx -y pkg@latest":                                       "pkg@1.2.3",
		"npx -y @scope/pkg /tmp":                                  "@scope/pkg@1.2.3",
		"npx @scope/pkg@^1.2.3":                                   "@scope/pkg@1.2.3",
		"npx pkg@~1.2.3":                                          "pkg@1.2.3",
		"npx pkg@1.2":                                             "pkg@1.2.3",
		"npx --registry https://r.example pkg@next":               "pkg@1.2.3",
		"npx -p a@1.2.3 --package=b bin":                          "b@1.2.3",
		"npx github:acme/server#main":                             "github:acme/server#COMMIT",
		"npm exec --yes -- pkg":                                   "pkg@1.2.3",
		"pnpm --silent dlx pkg":                                   "pkg@1.2.3",
		"pnpm --package=pkg dlx bin":                              "pkg@1.2.3",
		"yarn dlx pkg":                                            "pkg@1.2.3",
		"/opt/bin/bunx --bun pkg":                                 "pkg@1.2.3",
		"deno run -A jsr:@scope/pkg":                              "jsr:@scope/pkg@1.2.3",
		`C:\node\NPX.CMD -y pkg`:                                  "pkg@1.2.3",
		"cmd /C npx -y pkg":                                       "pkg@1.2.3",
		"cmd.exe /d /s /c npx+-y+pkg@latest":                      "pkg@1.2.3",
		"bash -lc cd+/w+&&+A=b+exec+npx+'pkg'":                    "pkg@1.2.3",
		"wsl -d Ubuntu -e env A=b npx pkg":                        "pkg@1.2.3",
		"op run --env-file x -- uvx pkg":                          "pkg==1.2.3",
		"uvx pkg@latest":                                          "pkg==1.2.3",
		"uvx --python 3.12 pkg[all]>=1.0":                         "pkg[all]==1.2.3",
		"uvx --with other==1.0 --from pkg==1.* bin":               "pkg==1.2.3",
		"uv tool run --from git+https://git.example/a/b@main bin": "git+https://git.example/a/b@COMMIT",
		"uvx --from git+ssh://git@git.example/a/b bin":            "git+ssh://git@git.example/a/b@COMMIT",
		"pipx run pkg":                                            "pkg==1.2.3",
		"go run -tags a example.com/server@latest":                "example.com/server@v1.2.3",
		"go run example.com/server@v1":                            "example.com/server@v1.2.3",
		"dnx Acme.Server --yes":                                   "Acme.Server@1.2.3",
		"docker run -i --rm -e TOKEN -v /a:/b acme/server stdio":  "acme/server@sha256:DIGEST",
		"docker --context a run -ie TOKEN -eA=b r.example:5000/s": "r.example:5000/s@sha256:DIGEST",
		"podman run --pull=always --network none s:latest":        "s@sha256:DIGEST",
	} {
		if got, _ := Find(words(command)); got.Example != want {
			t.Errorf("%s: got %q, want %q", command, got.Example, want)
		}
	}
}

func TestFixed(t *testing.T) {
	for _, command := range []string{
		"", "npx", "npx -y", "cmd /c", "env", "node server.js latest", "python -m server", "uv run server.py",
		"npx -y pkg@1.2.3 other@latest", "npx @scope/pkg@2025.4.8", "npx pkg@1.0.0-beta.1", "npx -p pkg@1.2.3 bin",
		"npx ./server", "npx /opt/server", `npx C:\server`, "npx pkg@file:../pkg", "npx https://r.example/a-1.0.tgz",
		"npx --no-install pkg", "npx tsx src/index.ts", "npx pkg@${VERSION}", "npx a@npm:b@1.2.3", "npx acme/server#0123abc",
		"npm run start", "pnpm exec server", "bun run server.ts", "deno run -A main.ts", "deno run npm:pkg@1.2.3",
		"cmd /c npx -y pkg@1.2.3", "sh -c echo+npx+pkg", "sh start.sh",
		"uvx pkg==1.2", "uvx pkg@2025.1.14", "uvx --from pkg[a]==0.4.0rc1 bin", "uvx --from . bin", "uvx --from /w bin",
		"uvx --exclude-newer 2026-01-01 pkg", "uvx --from git+https://git.example/a/b@v1.2.3 bin",
		"pipx run --spec pkg==1.0 bin", "go run ./cmd/server", "go run example.com/server", "go run example.com/s@v1.8.0",
		"go run example.com/s@v0.0.0-20260101000000-0123456789ab", "dnx Acme.Server@1.2.3",
		"docker run -i --rm acme/server:1.4.0", "docker run acme/server:latest@sha256:abc", "docker run --pull never s",
		"docker run --name latest r.example:5000/s:v2", "docker exec -i server stdio", "docker run ${IMAGE}",
	} {
		if got, ok := Find(words(command)); ok {
			t.Errorf("%s: got %v", command, got)
		}
	}
}
