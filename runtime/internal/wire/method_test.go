package wire

import (
	"slices"
	"testing"

	"github.com/mcpfw/mcpfw/lang"
)

// The engine denies a method that lang does not list, so the gateway could never serve one that only wire names.
func TestClientMethodsAreThoseOfTheLanguage(t *testing.T) {
	named := []string{
		Initialize, Discover, Ping, Listen, SetLevel, Complete, ToolsList, ToolsCall, PromptsList, PromptsGet,
		ResourcesList, TemplatesList, ResourcesRead, Subscribe, Unsubscribe,
		TasksGet, TasksUpdate, TasksResult, TasksCancel, TasksList,
		Initialized, Cancelled, Progress, RootsChanged, TaskStatus,
	}
	listed := lang.ProtocolMethods()
	slices.Sort(named)
	slices.Sort(listed)
	if !slices.Equal(named, listed) {
		t.Errorf("wire names %q, and lang lists %q", named, listed)
	}
}
