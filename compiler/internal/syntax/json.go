package syntax

import "github.com/mcpfw/mcpfw/lang/jsonval"

// JSON returns the value of a tree that the schema has checked.
func (n *Node) JSON() *jsonval.Value {
	if n == nil {
		return nil
	}
	switch n.Kind {
	case Null:
		return jsonval.NewNull()
	case Bool:
		return jsonval.NewBool(n.Bool(false))
	case Number:
		return jsonval.MustParse(n.Text)
	case List:
		items := make([]*jsonval.Value, len(n.Items))
		for i, item := range n.Items {
			items[i] = item.JSON()
		}
		return jsonval.NewArray(items...)
	case Map:
		members := make([]jsonval.Member, len(n.Fields))
		for i, f := range n.Fields {
			members[i] = jsonval.Field(f.Key, f.Value.JSON())
		}
		return jsonval.NewObject(members...)
	default:
		return jsonval.NewString(n.Text)
	}
}
