package session

import (
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// Capabilities is a bit set of the client capabilities that all revisions share, one bit for each of
// capabilityPaths, and one for MCP Apps.
type Capabilities uint8

var capabilityPaths = [...][]string{
	{"roots"}, {"sampling"}, {"sampling", "tools"}, {"sampling", "context"},
	{"elicitation"}, {"elicitation", "form"}, {"elicitation", "url"},
}

// The bits of the last three capabilityPaths, and the one after them.
const (
	elicitation Capabilities = 1 << (4 + iota)
	elicitationForm
	elicitationURL
	Apps
)

func CapabilitiesOf(object *jsonval.Value) (c Capabilities) {
	for i, path := range capabilityPaths {
		if object.GetPath(path...).Kind() == jsonval.Object {
			c |= 1 << i
		}
	}
	apps := object.GetPath("extensions", wire.ExtensionApps)
	if types := apps.Get("mimeTypes"); apps.Kind() == jsonval.Object &&
		(types == nil || slices.ContainsFunc(types.Elems(), jsonval.NewString(wire.AppMediaType).Equal)) {
		c |= Apps
	}
	return c
}

// ShowsForms reports whether the client takes an elicitation in form mode. That is the mode of one that names none.
func (c Capabilities) ShowsForms() bool {
	return c&elicitationForm != 0 || c&(elicitation|elicitationURL) == elicitation
}

// OpensLinks reports whether the client takes an elicitation in URL mode.
func (c Capabilities) OpensLinks() bool { return c&elicitationURL != 0 }

// JSON returns the capabilities as the protocol writes them.
func (c Capabilities) JSON() *jsonval.Value {
	object := jsonval.NewObject()
	for i, path := range capabilityPaths {
		if c&(1<<i) != 0 {
			object = object.WithPath(jsonval.NewObject(), path...)
		}
	}
	if c.HasApps() {
		return upstream.WithApps(object)
	}
	return object
}

// HasApps reports whether the client shows MCP Apps.
func (c Capabilities) HasApps() bool { return c&Apps != 0 }

// Declared returns what the client has declared, in its initialize or in its latest stateless request.
func (s *Session) Declared() Capabilities {
	return s.Capabilities | s.ClientCapabilities() | Capabilities(s.latestCapabilities.Load())
}

// NoteCapabilities keeps what a stateless request declares. A shared session has that in its key instead.
func (s *Session) NoteCapabilities(m wire.Message) {
	object := m.Meta(wire.MetaCapabilities)
	if s.Shared || s.Initialized() || object == nil {
		return
	}
	if declared := uint32(CapabilitiesOf(object)); s.latestCapabilities.Swap(declared) != declared {
		for _, l := range s.OpenLinks() {
			l.Server.InvalidateTools() // They may have another form now.
		}
	}
}

// Declare returns what the gateway declares to the server in the place of a client with these capabilities. Pins that
// show no app may be older than forms, and the tools that the server lists for apps would then be hidden as drift.
func (l *Link) Declare(c Capabilities) Capabilities {
	if !l.session.Catalog().MayHaveApps(l.Server.Name) {
		return c &^ Apps
	}
	return c
}

// ownCapabilities returns what the gateway's own stateless requests declare, so that it lists the form of the tools
// that the client would get.
func (l *Link) ownCapabilities() *jsonval.Value {
	declared, form := l.Declare(l.session.Declared()), lang.DefaultForm
	if l.session.Catalog().HasMinimalForm(l.Server.Name) {
		return declared.JSON()
	}
	if declared.HasApps() {
		form = lang.AppsForm
	}
	return upstream.CapabilitiesFor(form, wire.Latest)
}
