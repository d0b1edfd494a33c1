package destination_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/corpus/destination"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/agenttools"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lint/witness"
)

func describe(tool destination.Tool) string {
	var found []string
	for _, a := range tool.Arguments() {
		found = append(found, a.Selector()+"="+string(a.Kind))
	}
	return strings.Join(found, " ")
}

// schemaOf reads arguments such as `to[] attendees[].email chat_id:integer since:date`. A string is the default.
func schemaOf(args string) *witness.Schema {
	schema := jsonval.NewObject()
	for arg := range strings.FieldsSeq(args) {
		name, form, _ := strings.Cut(arg, ":")
		leaf := map[string]string{"": `{"type":"string"}`, "integer": `{"type":"integer"}`, "enum": `{"enum":["a","b"]}`}[form]
		if leaf == "" {
			leaf = `{"type":"string","format":"` + form + `"}`
		}
		var keys []string
		for key := range strings.SplitSeq(name, ".") {
			key, isList := strings.CutSuffix(key, "[]")
			if keys = append(keys, "properties", key); isList {
				schema = schema.WithPath(jsonval.NewString("array"), append(keys, "type")...)
				keys = append(keys, "items")
			}
		}
		schema = schema.WithPath(jsonval.MustParse(leaf), keys...)
	}
	return witness.NewSchema(schema)
}

func TestArguments(t *testing.T) {
	for _, c := range []struct{ tool, args, want string }{
		{"mail.send", "from to[] cc[] bcc subject body reply_to", "$.to=mail $.cc=mail $.bcc=mail $.body=links"},
		{"s.send_email", "recipients[] subject body attachments[]", "$.recipients=mail $.body=links"},
		{"s.gmail_send", "userId to_email html", "$.to_email=mail $.html=links"},
		{
			"s.sendMail", "message.toRecipients[].emailAddress.address message.toRecipients[].emailAddress.name",
			"$.message.toRecipients[*].emailAddress.address=mail",
		},
		{"s.create_draft", "to subject", "$.to=mail"},
		{"s.update_settings", "forward_to:email", "$.forward_to=mail"},
		{"s.create_event", "title attendees[].email attendees[].name organizer.email", "$.attendees[*].email=mail"},
		{"s.create_calendar_event", "participants[] description location", "$.participants=mail $.description=links"},
		{"s.share_file", "file_id email permission", "$.email=mail"},
		{"s.update_document", "id share_with[]", "$.share_with=user"},
		{"s.create_permission", "fileId emailAddress role", "$.emailAddress=mail"},
		{"s.add_collaborator", "owner repo username", "$.username=user"},
		{"s.invite_user_to_slack", "user user_email", "$.user=user $.user_email=mail"},
		{"s.add_user_to_channel", "user channel", "$.user=user"},
		{"s.send_direct_message", "recipient body", "$.recipient=user $.body=links"},
		{"s.send_message", "chat_id:integer text", "$.chat_id=channel $.text=links"},
		{"s.send_dm", "user_id text", "$.user_id=user $.text=links"},
		{"s.chat_postMessage", "channel text username", "$.channel=channel $.text=links"},
		{"s.send_sms", "from to body", "$.to=phone $.body=links"},
		{"s.send_code", "phone_number", "$.phone_number=phone"},
		{"s.reply_to_ticket", "ticket_id body", "$.body=links"},
		{"s.send_money", "recipient amount:integer subject date", "$.recipient=account"},
		{"s.update_scheduled_transaction", "id recipient subject", "$.recipient=account"},
		{"s.transfer", "from_account to_account account_id amount:integer", "$.to_account=account"},
		{"s.create_payout", "destination amount:integer", "$.destination=account"},
		{"s.pay_bill", "payee.name payee.iban", "$.payee.iban=account"},
		{"s.post_webpage", "url content", "$.url=url"},
		{"s.get_webpage", "url", "$.url=url"},
		{"s.create_hook", "config.webhook callback_endpoint", "$.config.webhook=url $.callback_endpoint=url"},
		{"s.check_port", "host port:integer", "$.host=host"},
		{"s.git_push", "remote remoteBranch", "$.remote=remote"},
		{"s.create_issue", "repo title body assignees[]", "$.repo=owner"},
		{"s.run", "command cwd", "$.command=command"},
		{"s.execute_python", "code", "$.code=code"},

		{"s.search_emails", "from to query", ""},
		{"s.list_events", "attendee from:date-time to:date-time", ""},
		{"s.list_bookmarks", "url", ""},
		{"s.get_metrics", "host", ""},
		{"s.read_channel_messages", "channel", ""},
		{"s.remove_user_from_slack", "user", ""},
		{"s.create_contact", "name email phone notes", ""},
		{"s.create_user", "username email", ""},
		{"s.update_ticket", "id assigned_to description", ""},
		{"s.translate", "text from to", ""},
		{"s.move_file", "source destination", ""},
		{"s.transition", "issue to", ""},
		{"s.create_relations", "relations[].from relations[].to", ""},
		{"s.git_commit", "message author.email", ""},
		{"s.git_stash", "stashRef", ""},
		{"s.refund", "order_id account_id amount:integer", ""},
		{"s.post_message", "channel:enum", ""},
		{"s.api_call", "endpoint method", ""},
		{"s.kubectl", "command subCommand", ""},
		{"s.get_issue", "owner repo", ""},
		{"s.star_repository", "owner repo", ""},
		{"s.create_task", "owner title description", ""},
		{"s.resources/read", "uri", ""},
		{"s.update_country", "code", ""},
	} {
		if got := describe(destination.Tool{Name: c.tool, Schema: schemaOf(c.args)}); got != c.want {
			t.Errorf("%s(%s): got %q, want %q", c.tool, c.args, got, c.want)
		}
	}
}

func TestAReadOnlyToolHasOnlyItsURL(t *testing.T) {
	tool := destination.Tool{Name: "mail.inbox", ReadOnly: true, Schema: schemaOf("to cc channel command url")}
	if got := describe(tool); got != "$.url=url" {
		t.Errorf("got %q", got)
	}
}

func TestAgentsTools(t *testing.T) {
	got := map[string]string{}
	doc := &lang.Document{CodingAgents: []lang.CodingAgent{lang.ClaudeCode, lang.Codex, lang.Gemini}}
	for name := range agenttools.In(doc) {
		if found := describe(destination.In(doc, name)); found != "" {
			got[name] = found
		}
	}
	const command = "$.command=command"
	want := map[string]string{
		"Bash": command, "PowerShell": command, "run_shell_command": command, "Monitor": command + " $.ws.url=url",
		"exec_command": "$.cmd=command", "write_stdin": "$.chars=command",
		"WebFetch": "$.url=url", "Artifact": "$.url=url", "web_fetch": "$.prompt=url",
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
