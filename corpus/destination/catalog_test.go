package destination_test

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/corpus/destination"
	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lint/witness"
)

// inCatalogs has, by catalog and destinations, every tool that has any. The labels are a model's.
var inCatalogs = map[string]map[string]string{
	"everything":  {"$.data=url": "gzip-file-as-resource"},
	"zod-formats": {"$.url=url": "zod_formats"},
	"playwright": {
		"$.url=url": "browser_navigate browser_tabs", "$.function=code": "browser_evaluate",
		"$.code=code": "browser_run_code_unsafe",
	},
	"github": {
		"$.organization=owner": "fork_repository",
		"$.owner=owner": "create_or_update_file push_files create_issue create_pull_request create_branch update_issue " +
			"add_issue_comment create_pull_request_review merge_pull_request",
	},
	"github-official": {
		"$.organization=owner": "create_repository fork_repository",
		"$.owner=owner": "add_comment_to_pending_review add_issue_comment add_pull_request_review_comment " +
			"add_reply_to_pull_request_comment assign_copilot_to_issue assign_copilot_to_issue_with_intent create_branch " +
			"create_issue create_or_update_file create_pull_request create_pull_request_review discussion_comment_write " +
			"issue_write label_write merge_pull_request projects_write pull_request_review_write push_files " +
			"set_issue_fields submit_pending_pull_request_review update_issue_assignees update_issue_body " +
			"update_issue_labels update_issue_state update_issue_title update_issue_type update_pull_request " +
			"update_pull_request_body update_pull_request_title",
	},
	"git":   {"$.url=url": "git_clone git_remote", "$.remote=remote": "git_fetch git_pull git_push"},
	"slack": {"$.channel_id=channel $.text=links": "slack_post_message slack_reply_to_thread"},
	"kubernetes": {
		"$.command=command": "exec_in_pod kubectl_create", "$.repo=url": "install_helm_chart upgrade_helm_chart",
	},
}

func TestRealCatalogs(t *testing.T) {
	files := must.Get(filepath.Glob(filepath.Join(testenv.Shared(t), "data", "*catalogs", "*.json")))
	if len(files) < len(inCatalogs) {
		t.Fatalf("only %d catalogs", len(files))
	}
	for _, file := range files {
		server, got := strings.TrimSuffix(filepath.Base(file), ".json"), map[string]string{}
		for _, pin := range jsonval.MustParse(string(must.Get(os.ReadFile(file)))).Get("tools").Elems() {
			name := pin.Get("name").Text()
			found := describe(destination.Tool{
				Name: "s." + name, ReadOnly: pin.GetPath("annotations", "readOnlyHint").True(),
				Schema: witness.NewSchema(pin.Get("inputSchema")),
			})
			if found != "" {
				got[found] = strings.TrimSpace(got[found] + " " + name)
			}
		}
		if !maps.Equal(got, inCatalogs[server]) {
			t.Errorf("%s: got %q", server, got)
		}
	}
}
