package catalog

import (
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/tooldef"
)

// Apps is what a server's tools say of its MCP Apps. The zero value has none.
type Apps struct {
	Resources map[string]bool // the URIs of the apps
	// MayCall has each of the server's tools, and says whether its apps may call it. It is nil if there are no apps.
	MayCall map[string]bool
}

// appFacts is what one definition says of MCP Apps.
type appFacts struct {
	resource string
	mayCall  bool
}

func appFactsOf(definition *jsonval.Value) appFacts {
	return appFacts{strings.Clone(tooldef.AppResource(definition)), tooldef.VisibleTo(definition, tooldef.App)}
}

func newApps(tools map[string][]appFacts) Apps {
	apps := Apps{Resources: map[string]bool{}, MayCall: map[string]bool{}}
	for name, forms := range tools {
		apps.MayCall[name] = true
		for _, facts := range forms {
			apps.MayCall[name] = apps.MayCall[name] && facts.mayCall
			if facts.resource != "" {
				apps.Resources[facts.resource] = true
			}
		}
	}
	if len(apps.Resources) == 0 {
		return Apps{}
	}
	return apps
}

func pinnedApps(pins lang.Server) Apps {
	tools := map[string][]appFacts{}
	for name, pin := range pins.Tools {
		for form, definition := range pin.Definitions() {
			if form.HasApps() || pin.Forms[lang.AppsForm] == nil {
				tools[name] = append(tools[name], appFactsOf(definition))
			}
		}
	}
	return newApps(tools)
}

// MayHaveApps reports whether a server is not pinned, or its pins show that it knows MCP Apps.
func (c *Catalog) MayHaveApps(server string) bool {
	return !c.Pins(server).Pinned || c.apps[server].Resources != nil || c.HasForm(server, lang.AppsForm) ||
		c.HasForm(server, lang.MinimalAppsForm)
}

// Apps returns the apps of a pinned server.
func (c *Catalog) Apps(server string) Apps { return c.apps[server] }

// Apps returns the apps that the listed tools name. It is for a server with no pins.
func (l *Listing) Apps() Apps {
	tools := map[string][]appFacts{}
	for name, listed := range l.all() {
		tools[name] = []appFacts{listed.app}
	}
	return newApps(tools)
}
