package syntax

// Merge joins the trees of several files. Mappings merge key by key. Any other value that two files set is a mistake,
// because the order of files has no meaning.
func Merge(errs *Errors, trees []*Node) *Node {
	if len(trees) == 1 {
		return trees[0]
	}
	out := &Node{Kind: Map}
	index := map[string]int{}
	var values [][]*Node
	for _, tree := range trees {
		if out.Place.File == "" {
			out.Place = tree.Place
		}
		for _, f := range tree.Fields {
			i, seen := index[f.Key]
			switch {
			case !seen:
				index[f.Key] = len(values)
				out.Fields, values = append(out.Fields, f), append(values, []*Node{f.Value})
			case f.Value.Kind == Map && values[i][0].Kind == Map:
				values[i] = append(values[i], f.Value)
			case f.Value.Kind == Null:
			case values[i][0].Kind == Null:
				values[i][0] = f.Value
			case f.Key == "version" && f.Value.Text == values[i][0].Text: // every file may repeat the same version
			default:
				errs.Addf(f.Place, "duplicate key %s", Quote(f.Key)).
					Hintf("it is also set at %s; keep it in one place", out.Fields[i].Place)
			}
		}
	}
	for i := range out.Fields {
		out.Fields[i].Value = Merge(errs, values[i])
	}
	return out
}

// Take removes a key from a Map and returns its value, or nil.
func (n *Node) Take(key string) *Node {
	for i, f := range n.Fields {
		if f.Key == key {
			n.Fields = append(n.Fields[:i:i], n.Fields[i+1:]...)
			return f.Value
		}
	}
	return nil
}

// CopyPlaces restores the source positions that YAML values lose when they pass through CUE. n is CUE's result, and
// yamlTree is the YAML that went in. A position is copied wherever both trees have the same path.
func (n *Node) CopyPlaces(yamlTree *Node) {
	if yamlTree.Kind != Map && yamlTree.Kind != List && yamlTree.Kind != Null {
		*n = *yamlTree
	}
	n.Place = yamlTree.Place
	for i := range min(len(n.Items), len(yamlTree.Items)) {
		n.Items[i].CopyPlaces(yamlTree.Items[i])
	}
	index := make(map[string]Field, len(yamlTree.Fields))
	for _, f := range yamlTree.Fields {
		index[f.Key] = f
	}
	for i := range n.Fields {
		if f, ok := index[n.Fields[i].Key]; ok {
			n.Fields[i].Place = f.Place
			n.Fields[i].Value.CopyPlaces(f.Value)
		}
	}
}
