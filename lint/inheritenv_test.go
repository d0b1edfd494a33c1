package lint_test

import "testing"

func TestInheritEnv(t *testing.T) {
	policy := func(files, others string) string {
		return rules("allow, tool: files.read_file") + "servers: {files: {command: x, " + files + "}, " +
			"other: {enabled: false, " + others + "}}\n"
	}
	const withToken = `url: "https://a.example", headers: {Authorization: "Bearer ${GH_ADMIN}", X-Org: "${GH_ORG}"}`
	const leaks = `^warning inherited-secret.*GH_ADMIN by GH_\*.*server "other"`
	for _, c := range [][]string{
		{policy("inherit_env: GH_*", withToken), leaks},
		{policy("inherit_env: GH_*", `command: [x, "${GH_TOKEN}"]`), "^warning inherited-secret"},
		{policy("inherit_env: GH_O*", withToken)},
		{policy("inherit_env: [GH_*, GH_ADMIN]", withToken)},
		{policy(`inherit_env: GH_*, env: {TOKEN: "${GH_ADMIN}"}`, withToken)},
		{policy(`inherit_env: GH_*, env: {GH_ADMIN: ""}`, withToken)},
	} {
		expect(t, c[0], findings(t, c[0], catalog), c[1:]...)
	}
}
