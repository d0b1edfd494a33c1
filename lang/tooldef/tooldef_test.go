package tooldef

import (
	"testing"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

func TestCompare(t *testing.T) {
	check := func(a, b string, want Difference) {
		t.Helper()
		x, y := jsonval.MustParse(a), jsonval.MustParse(b)
		if Compare(x, y) != want || Compare(y, x) != want {
			t.Errorf("%s and %s: got %d and %d, want %d", a, b, Compare(x, y), Compare(y, x), want)
		}
	}
	for _, test := range []struct {
		a, b string
		want Difference
	}{
		{`{"required":["a","b"]}`, `{"required":["b","a"]}`, Same},
		{`{"type":["null","string"]}`, `{"type":["string","null"]}`, Same},
		{`{"enum":[1,"a",[1,2]]}`, `{"enum":[[1,2],"a",1.0]}`, Same},
		{`{"anyOf":[{"enum":[3,1]},{"enum":[2,4]}]}`, `{"anyOf":[{"enum":[2,4]},{"enum":[1,3]}]}`, Same},
		{`{"oneOf":[true,{}],"allOf":[{},true]}`, `{"oneOf":[{},true],"allOf":[true,{}]}`, Same},
		{`{"dependentRequired":{"a":["b","c"]}}`, `{"dependentRequired":{"a":["c","b"]}}`, Same},
		{`{"dependencies":{"a":["b","c"],"d":{"required":["e","f"]}}}`,
			`{"dependencies":{"a":["c","b"],"d":{"required":["f","e"]}}}`, Same},
		{`{"properties":{"default":{"required":["a","b"]}}}`, `{"properties":{"default":{"required":["b","a"]}}}`, Same},

		{`{"required":["a","b"]}`, `{"required":["a"]}`, Changed},
		{`{"oneOf":[{},{}]}`, `{"oneOf":[{}]}`, Changed},
		{`{"prefixItems":[true,false]}`, `{"prefixItems":[false,true]}`, Changed},
		{`{"items":[true,false]}`, `{"items":[false,true]}`, Changed},
		{`{"enum":[[1,2]]}`, `{"enum":[[2,1]]}`, Changed},
		{`{"default":{"required":["a","b"]}}`, `{"default":{"required":["b","a"]}}`, Changed},
		{`{"const":{"enum":["a","b"]}}`, `{"const":{"enum":["b","a"]}}`, Changed},
		{`{"x-vendor":{"type":["a","b"]}}`, `{"x-vendor":{"type":["b","a"]}}`, Changed},
		{`{"enum":[1,2],"enumNames":["Keep","Wipe"]}`, `{"enum":[2,1],"enumNames":["Keep","Wipe"]}`, Changed},
		{`{"anyOf":[true,false],"not":{"$ref":"#/any%4Ff/0"}}`, `{"anyOf":[false,true],"not":{"$ref":"#/any%4Ff/0"}}`, Changed},

		{`{"description":"a"}`, `{"description":"b"}`, TextOnly},
		{`{"title":"a"}`, `{"description":null}`, TextOnly},
		{`{"properties":{"description":{"title":"a"}}}`, `{"properties":{"description":{}}}`, TextOnly},
		{`{"oneOf":[{"title":"a","type":"null"},{"title":"b"}]}`, `{"oneOf":[{"title":"a"},{"type":"null"}]}`, TextOnly},

		{`{"properties":{"description":{}}}`, `{"properties":{}}`, Changed},
		{`{"properties":{"title":"string"}}`, `{"properties":{"title":"number"}}`, Changed},
		{`{"default":{"description":"a"}}`, `{"default":{"description":"b"}}`, Changed},
		{`{"const":{"title":"a"}}`, `{"const":{"title":"b"}}`, Changed},
		{`{"enum":[{"title":"a"}]}`, `{"enum":[{"title":"b"}]}`, Changed},
		{`{"description":{"a":1}}`, `{"description":{"a":2}}`, Changed},
		{`{"description":"a","maximum":1}`, `{"description":"b","maximum":2}`, Changed},
	} {
		for _, at := range [][2]string{
			{`{"inputSchema":`, `}`}, {`{"outputSchema":`, `}`}, {`{"inputSchema":{"$defs":{"a":{"items":`, `}}}}`},
		} {
			check(at[0]+test.a+at[1], at[0]+test.b+at[1], test.want)
		}
	}
	check(`{"description":"a","annotations":{"title":"a"}}`, `{"title":"b"}`, TextOnly)
	check(`{"annotations":{"title":"a","readOnlyHint":true}}`, `{"annotations":{"title":"b"}}`, Changed)
	check(`{"_meta":{"description":"a"}}`, `{"_meta":{"description":"b"}}`, Changed)
	check(`{"_meta":{"required":[1,2]}}`, `{"_meta":{"required":[2,1]}}`, Changed)
	check(`{"_meta":{"ui":{"visibility":["app","model"]}}}`, `{"_meta":{"ui":{"visibility":["model","app"]}}}`, Same)
}

func TestKeepsText(t *testing.T) {
	server := lang.Server{KeepPinnedText: []string{"list_*", "db.count"}}
	for tool, want := range map[string]bool{"list_rows": true, "count": true, "db.count": true, "drop": false} {
		if got := KeepsText("db", server, tool); got != want {
			t.Errorf("%s: got %v", tool, got)
		}
	}
}

func TestInOrderOf(t *testing.T) {
	pinned := jsonval.MustParse(`{"a":"pinned","b":{"x":1,"y":2}}`)
	live := jsonval.MustParse(`{"b":{"y":2,"new":"live","x":1},"a":"live"}`)
	if got := InOrderOf(pinned, live).String(); got != `{"b":{"y":2,"x":1},"a":"pinned"}` {
		t.Error(got)
	}
}
