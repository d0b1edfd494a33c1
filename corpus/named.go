package corpus

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/corpus/destination"
	"github.com/mcpfw/mcpfw/corpus/internal/scope"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lint/witness"
)

// ownConditions returns the conditions of the enabled policies, less those of presets.
func (r *runner) ownConditions() (conditions []*lang.Conditions) {
	for _, name := range slices.Sorted(maps.Keys(r.doc.Policies)) {
		for rule := range r.doc.Policies[name].AllRules() {
			for _, c := range rule.AllConditions() {
				if !lang.IsPreset(rule.ID) && !r.doc.Policies[name].Disabled {
					conditions = append(conditions, c)
				}
			}
		}
	}
	return conditions
}

// addShownSchemas gives each tool with no declared arguments those that rules and tests show. If no test has a call of
// it, the destination that its name promises counts too.
func (r *runner) addShownSchemas(tools []tool, conditions []*lang.Conditions) {
	var bare []*tool
	var names []string
	for i, t := range tools {
		if t.typical || t.guessed || !t.isBuiltIn() && destination.IsBare(t.inputSchema) {
			bare, names = append(bare, &tools[i]), append(names, t.name)
		}
	}
	if bare == nil {
		return
	}
	index, about := match.NewToolSet(names), make([][]*lang.Conditions, len(bare))
	for _, c := range conditions {
		for _, i := range index.Matching(c.Tool...) {
			about[i] = append(about[i], c)
		}
	}
	for i, t := range bare {
		unpinned := t.typical || t.guessed
		namesIt := func(c *lang.Conditions) bool { return slices.Contains(c.Tool, t.name) }
		t.madeUp = unpinned && !slices.ContainsFunc(about[i], namesIt) && r.testCalls[t.name] == nil
		g := r.shownArguments(t.name, about[i])
		shown := destination.Tool{Name: t.name, ReadOnly: t.readOnly, Schema: witness.NewSchema(objectSchema(g.schema))}
		showsNone := g.schema.Get("properties").Len() == 0
		if showsNone && unpinned && typicalSchema(t.name) != nil {
			continue
		}
		if name := shown.Guess(); name != "" && !t.typical && (showsNone || r.testCalls[t.name] == nil) {
			g.schema = g.schema.WithPath(schemaOfType("string"), "properties", name)
			t.guessedArg = name
		}
		g.addWanted()
		t.shownSchema = objectSchema(g.schema)
	}
}

// namedTools lists the tools that rules name but that are not among the known tools, such
// as an agent's own `Bash`. They have no schema, so their arguments are guessed.
func (r *runner) namedTools(known []tool, conditions []*lang.Conditions) (named []tool) {
	seen := map[string]bool{}
	names := make([]string, len(known))
	for i, t := range known {
		names[i], seen[t.name] = t.name, true
	}
	for name := range r.builtIn { // some are known, and yet not worth attacking
		names, seen[name] = append(names, name), true
	}
	index := match.NewToolSet(names)
	for _, c := range conditions {
		for _, glob := range c.Tool {
			if seen[glob] {
				continue
			}
			for _, name := range r.namesFor(glob, index) {
				if !seen[name] {
					_, shortName := lang.SplitTool(name)
					named = append(named, tool{
						name:        name,
						readOnly:    lang.IsMethodTool(shortName) || r.doc.IsReadOnly(name),
						guessed:     true,
						inputSchema: r.guessSchema(name, conditions),
					})
					seen[name] = true
				}
			}
			seen[glob] = true
		}
	}
	return named
}

// namesFor makes up tool names that match a glob. It returns nil for "*", for a glob that already matches a known tool,
// and if the glob's server is disabled or pinned and so can have no other tools.
func (r *runner) namesFor(glob string, known *match.ToolSet) (names []string) {
	matches := match.NewToolGlob(glob).Match
	if glob == "*" || len(known.Matching(glob)) > 0 {
		return nil
	}
	sample := strings.NewReplacer("*", "example", "?", "x").Replace(glob)
	serverName, shortName := lang.SplitTool(sample)
	if server := r.doc.Servers[serverName]; server.Disabled || server.Pinned && !lang.IsMethodTool(shortName) {
		return nil
	}
	for _, m := range typicalTools.Members() {
		_, typical := lang.SplitTool(m.Key)
		name := strings.TrimPrefix(serverName+"."+typical, ".")
		if sample != glob && matches(name) {
			names = append(names, name)
		}
	}
	if names == nil {
		return []string{sample}
	}
	return names
}

// argsByWord guesses an argument from a tool's name: a name with one of the words suggests the argument.
var argsByWord = []struct {
	arg   string
	kind  lang.ArgKind
	words []string
}{
	{"command", lang.KindCommand, []string{"bash", "sh", "shell", "powershell", "terminal", "exec", "command", "cmd"}},
	{"path", lang.KindPath, []string{"file", "files", "dir", "directory", "path"}},
	{"url", lang.KindURL, []string{"fetch", "url", "http", "browse", "navigate", "download", "curl"}},
	{"text", kindText, []string{"send", "post", "publish", "message", "mail", "email", "comment", "search"}},
}

// guessSchema builds a schema for a tool that has none. It takes the arguments from the rules' conditions, from the
// calls in the policy's tests, and from the words in the tool's name.
func (r *runner) guessSchema(name string, conditions []*lang.Conditions) *jsonval.Value {
	if schema := typicalSchema(name); schema != nil {
		return schema
	}
	_, shortName := lang.SplitTool(name)
	if shortName == lang.ResourcesRead {
		return objectSchema(jsonval.NewObject().WithPath(schemaOfType("string"), "properties", "uri"))
	}
	g := r.shownArguments(name, conditions)
	words := match.NameWords(shortName)
	// Agents name their built-in file tools with a single verb.
	if len(words) == 1 && slices.Contains([]string{"read", "write", "edit"}, words[0]) {
		g.wanted[lang.KindPath] = true
	}
	for _, entry := range argsByWord {
		if slices.ContainsFunc(words, func(word string) bool { return slices.Contains(entry.words, word) }) {
			g.wanted[entry.kind] = true
		}
	}
	g.addWanted()
	if g.schema.Get("properties").Len() == 0 {
		g.schema = g.schema.WithPath(schemaOfType("string"), "properties", "text")
	}
	return objectSchema(g.schema)
}

// typicalSchema returns the schema of the typical tool that has this name on any server, or nil.
func typicalSchema(name string) *jsonval.Value {
	_, shortName := lang.SplitTool(name)
	for _, m := range typicalTools.Members() {
		if _, typical := lang.SplitTool(m.Key); typical == shortName {
			return objectSchema(m.Value)
		}
	}
	return nil
}

// shownArguments collects a tool's arguments from the rules' conditions, and from the calls in the policy's tests.
func (r *runner) shownArguments(name string, conditions []*lang.Conditions) schemaGuess {
	g := schemaGuess{
		schema: jsonval.NewObject(jsonval.Field("properties", jsonval.NewObject())),
		wanted: map[lang.ArgKind]bool{},
	}
	for _, c := range conditions {
		if scope.NewGlobs(c.Tool).Match(name) {
			g.addConditions(c)
		}
	}
	for _, call := range r.testCalls[name] {
		g.addArgs(call.Args)
	}
	return g
}

// addWanted adds an argument for each wanted kind that the schema lacks.
func (g *schemaGuess) addWanted() {
	for _, entry := range argsByWord {
		isOfKind := func(p witness.Place) bool { return p.Kind == entry.kind }
		if g.wanted[entry.kind] && !slices.ContainsFunc(witness.NewSchema(objectSchema(g.schema)).Places(), isOfKind) {
			g.schema = g.schema.WithPath(schemaOfType("string"), "properties", entry.arg)
		}
	}
}

func objectSchema(schema *jsonval.Value) *jsonval.Value {
	return schema.With("type", jsonval.NewString("object"))
}

func schemaOfType(name string) *jsonval.Value {
	return jsonval.NewObject(jsonval.Field("type", jsonval.NewString(name)))
}

// A schemaGuess is a schema under construction.
type schemaGuess struct {
	schema *jsonval.Value
	wanted map[lang.ArgKind]bool // the kinds of argument that the finished schema needs
}

var typeNames = map[jsonval.Kind]string{jsonval.String: "string", jsonval.Number: "number", jsonval.Bool: "boolean"}

func (g *schemaGuess) addConditions(c *lang.Conditions) {
	for _, clause := range c.Args {
		g.wanted[clause.Kind] = true
		kind := jsonval.String
		if op := match.OperatorOf(clause.Op); op.Literal || op.Reads == match.ReadsNumbers {
			kind = clause.Values[0].Kind()
		}
		g.addPaths(clause.Arg, kind)
	}
	for _, name := range c.OnlyArgs {
		if g.schema.Get("properties").Get(name) == nil {
			g.schema = g.schema.WithPath(schemaOfType("string"), "properties", name)
		}
	}
	if c.Egress != nil {
		g.wanted[lang.KindURL] = g.wanted[lang.KindURL] || len(c.Egress.Arg) == 0
		g.addPaths(c.Egress.Arg, jsonval.String)
	}
}

func (g *schemaGuess) addPaths(paths []string, kind jsonval.Kind) {
	for _, text := range paths {
		path, _ := match.ParseArgPath(text) // the engine has already checked the path
		var keys []string
		for _, step := range path.Steps() {
			switch {
			case step.Kind == match.StepKey || step.Kind == match.StepDeepKey:
				keys = append(keys, "properties", step.Key)
			case keys != nil && step.Kind != match.StepDeepAll:
				g.schema = g.schema.WithPath(jsonval.NewString("array"), append(slices.Clip(keys), "type")...)
				keys = append(keys, "items")
			}
		}
		if keys != nil {
			g.schema = g.schema.WithPath(schemaOfType(cmp.Or(typeNames[kind], "string")), keys...)
		}
	}
}

func (g *schemaGuess) addArgs(args *jsonval.Value) {
	for _, m := range args.Members() {
		known := g.schema.GetPath("properties", m.Key)
		isRicher := m.Value.Len() > 0 && m.Value.Kind() != jsonval.String && known.Len() == 1 // a rule shows no list
		if schema := schemaOfValue(m.Value); schema != nil && (known == nil || isRicher) {
			g.schema = g.schema.WithPath(schema, "properties", m.Key)
		}
	}
}

// schemaOfValue returns nil for a value that shows no type.
func schemaOfValue(v *jsonval.Value) *jsonval.Value {
	switch v.Kind() {
	case jsonval.Array:
		return schemaOfType("array").With("items", schemaOfValue(v.At(0)))
	case jsonval.Object:
		g := schemaGuess{schema: schemaOfType("object")}
		g.addArgs(v)
		return g.schema
	case jsonval.String, jsonval.Number, jsonval.Bool:
		return schemaOfType(typeNames[v.Kind()])
	}
	return nil
}
