package upstream

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/oauthtest"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// A site is an HTTP server that notes each request's method and path.
type site struct {
	*httptest.Server
	mu       sync.Mutex
	requests []string
}

func newSite(t *testing.T, routes map[string]http.HandlerFunc) *site {
	s, mux := new(site), http.NewServeMux()
	for pattern, handler := range routes {
		mux.Handle(pattern, handler)
	}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.requests = append(s.requests, r.Method+" "+r.URL.Path)
		s.mu.Unlock()
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

// take returns the requests since it was last called.
func (s *site) take() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := strings.Join(s.requests, ", ")
	s.requests = nil
	return all
}

func readMessage(r *http.Request) *jsonval.Value {
	body, _ := io.ReadAll(r.Body)
	m, _ := jsonval.Parse(body, jsonval.Limits{})
	return m
}

const oneTool = `"result":{"tools":[{"name":"t"}]}`

// stateless serves revision 2026-07-28. `list` returns the result or error member for tools/list, given its cursor.
func stateless(list func(cursor *jsonval.Value) string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		m, answer := readMessage(r), `"result":{"supportedVersions":["2026-07-28"]}`
		if m.Get("method").Text() == lang.ToolsList {
			answer = list(m.Get("params").Get("cursor"))
		}
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,%s}`, m.Get("id"), answer)
	}
}

var working = stateless(func(*jsonval.Value) string { return oneTool })

// answer responds with a status, a body, and headers as pairs of name and value.
func answer(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Add(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func events(text string) http.HandlerFunc {
	return answer(200, text, "Content-Type", "text/event-stream")
}

func redirect(status int, to string) http.HandlerFunc { return answer(status, "", "Location", to) }

func wantError(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		unwanted, negated := strings.CutPrefix(word, "!")
		if err == nil || strings.Contains(err.Error(), unwanted) == negated {
			t.Errorf("got %v\nwant %q", err, word)
		}
	}
}

func TestErrorsNameTheAddressTheCauseAndTheRemedy(t *testing.T) {
	type routes = map[string]http.HandlerFunc
	elsewhere := newSite(t, nil)
	const challenge = `Bearer error="invalid_token", error_description="no token, sorry", resource_metadata="/m"`
	const noSession = `{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"the true error"}}`
	const login = "`oauth: {flow: user}` to the server and run `mcpfw login up`"
	for name, c := range map[string]struct {
		routes routes
		want   []string // ADDRESS stands for the server's, and ! for what must not be there
	}{
		"a challenge": {
			routes{"/mcp": answer(401, "", "WWW-Authenticate", "Negotiate abc==", "WWW-Authenticate", challenge)},
			[]string{"ADDRESS/mcp answered HTTP 401", "(invalid_token: no token, sorry)", login},
		},
		"a reason in the body": {
			routes{"/mcp": answer(401, `{"error":"denied","error_description":"ask Ann"}`)}, []string{"(denied: ask Ann)", login},
		},
		"a password":   {routes{"/mcp": answer(401, "", "WWW-Authenticate", "Basic realm=a")}, []string{"`headers`", "!login"}},
		"no such path": {nil, []string{"ADDRESS/mcp answered HTTP 404", "check the path", "!SSE was tried"}},
		"301": {
			routes{"/mcp": redirect(301, "/v2?key=hidden")}, []string{"to ADDRESS/v2; only 307 and 308", "!hidden"},
		},
		"another origin": {
			routes{"/mcp": redirect(307, elsewhere.URL+"/mcp")},
			[]string{"to " + elsewhere.URL + "/mcp, which is another origin"},
		},
		"a loop":      {routes{"/mcp": redirect(308, "/b"), "/b": redirect(307, "/mcp")}, []string{"redirects do not end"}},
		"no Location": {routes{"/mcp": answer(307, "")}, []string{"no valid Location"}},

		"a Streamable HTTP error": {
			routes{"POST /mcp": answer(400, noSession), "GET /mcp": events("")}, []string{"the true error", "!SSE"},
		},
		"an endpoint of another origin": {
			routes{"GET /mcp": events("event: endpoint\ndata: " + elsewhere.URL + "/post\n\n")},
			[]string{elsewhere.URL + "/post is of another origin than ADDRESS/mcp"},
		},
		"a stream with no endpoint": {routes{"GET /mcp": events(": hello\n\n")}, []string{"got HTTP 405", "names no endpoint"}},
		"a stream that wants a sign-in": {
			routes{"GET /mcp": answer(401, "", "WWW-Authenticate", challenge)}, []string{"HTTP 401", "no token, sorry", login},
		},
		"an endpoint that is not there": {
			routes{"GET /mcp": func(w http.ResponseWriter, r *http.Request) {
				events("event: endpoint\ndata: /post?id=1\n\n")(w, r)
				_ = http.NewResponseController(w).Flush()
				<-r.Context().Done()
			}},
			[]string{"the endpoint ADDRESS/post, which answered HTTP 404"},
		},

		"HTML":        {routes{"/mcp": answer(200, "\n<!doctype html>")}, []string{"it is HTML", "ADDRESS/mcp"}},
		"UTF-16":      {routes{"/mcp": answer(200, "\xff\xfe{\x00}\x00")}, []string{"it is UTF-16"}},
		"bare UTF-16": {routes{"/mcp": answer(200, "{\x00}\x00")}, []string{"it is UTF-16"}},
		"bare gzip":   {routes{"/mcp": answer(200, "\x1f\x8b\x08")}, []string{"compressed with gzip"}},
		"false gzip": {
			routes{"/mcp": answer(200, `{"a":"long enough"}`, "Content-Encoding", "gzip")}, []string{"not valid gzip"},
		},
		"Brotli":       {routes{"/mcp": answer(200, "x", "Content-Encoding", "br")}, []string{"compressed with br"}},
		"stray events": {routes{"/mcp": answer(200, "data: {}\n\n")}, []string{"Content-Type is not text/event-stream"}},
		"NaN":          {routes{"/mcp": answer(200, `{"a":NaN}`)}, []string{"NaN or Infinity at byte 5"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, c.routes)
			_, err := List(t.Context(), "up", lang.Server{URL: s.URL + "/mcp"}, Options{})
			for _, word := range c.want {
				wantError(t, err, strings.ReplaceAll(word, "ADDRESS", s.URL))
			}
		})
	}
	if got := elsewhere.take(); got != "" {
		t.Errorf("another origin got %s", got)
	}
}

func TestAShownAddressHasNoSecret(t *testing.T) {
	s := newSite(t, nil)
	s.Close()
	host := strings.TrimPrefix(s.URL, "http://")
	values := map[string]string{"URL": "http://ann:hidden@" + host + "/hidden/mcp?key=hidden", "KEY": "hid den"}
	for written, want := range map[string]string{
		"${URL}":                "/…/mcp: ",
		s.URL + "/s/${KEY}/mcp": "/s/…/mcp: ",
		s.URL + "/hidden" + strings.Repeat("a1", 8) + "/sse?hidden": "/…/sse: ",
	} {
		lookUp := func(name string) (string, bool) { return values[name], true }
		_, err := List(t.Context(), "up", lang.Server{URL: written}, Options{Lookup: lookUp})
		wantError(t, err, "cannot be reached at "+s.URL+want, "!hid")
		if !errors.Is(err, ErrNoConnection) {
			t.Errorf("%v does not say that nothing was sent", err)
		}
	}
}

func TestAServerThatQuotesItsCredentialDoesNotShowIt(t *testing.T) {
	quote := func(r *http.Request) string {
		_, password, _ := r.BasicAuth()
		return "not " + strings.TrimPrefix(r.Header.Get("X-Key"), "Bearer ") + r.URL.Query().Get("key") + password
	}
	site := newSite(t, map[string]http.HandlerFunc{
		"/status": func(w http.ResponseWriter, r *http.Request) { answer(401, `{"error":"`+quote(r)+`"}`)(w, r) },
		"/rpc": func(w http.ResponseWriter, r *http.Request) {
			answer(200, `{"jsonrpc":"2.0","id":null,"error":{"code":1,"message":"`+quote(r)+`"}}`)(w, r)
		},
	})
	for _, path := range []string{"/status", "/rpc"} {
		inHeader := lang.Server{URL: site.URL + path, Headers: map[string]string{"X-Key": "${V}"}}
		for value, config := range map[string]lang.Server{
			"open-sesame\r\n":                      inHeader,
			"Bearer open-sesame":                   inHeader,
			site.URL + path + "?key=open%2Bsesame": {URL: "${V}"},
			strings.Replace(site.URL, "//", "//ann:open-sesame@", 1) + path: {URL: "${V}"},
		} {
			_, err := List(t.Context(), "up", config, Options{Lookup: func(string) (string, bool) { return value, true }})
			wantError(t, err, "not ${V}", "!sesame")
		}
	}
}

func TestATimeOutNamesTheAddress(t *testing.T) {
	site := newSite(t, map[string]http.HandlerFunc{"/mcp": func(_ http.ResponseWriter, r *http.Request) {
		readMessage(r)
		<-r.Context().Done()
	}})
	s := New("up", lang.Server{URL: site.URL + "/mcp?key=hidden", Timeout: lang.Duration(time.Millisecond)}, Options{})
	defer s.Close()
	_, err := must.Get(s.Connect(ConnOptions{})).Call(t.Context(), "", lang.Initialize, nil)
	wantError(t, err, "no answer within 1ms at "+site.URL+"/mcp", "!hidden")
}

func TestRedirectsAreFollowedAndRemembered(t *testing.T) {
	for to, want := range map[string][2]string{
		"/mcp/": {"POST /mcp, POST /mcp/, POST /mcp/", "POST /mcp/, POST /mcp/"},
		// This may be one person's address, so the next connection asks again.
		"/ann": {"POST /mcp, POST /ann, POST /ann", "POST /mcp, POST /ann, POST /ann"},
	} {
		site := newSite(t, map[string]http.HandlerFunc{
			"/mcp": redirect(307, to),
			to: func(w http.ResponseWriter, r *http.Request) {
				if r.Header.Get("X-Key") == "k" {
					working(w, r)
				}
			},
		})
		s := New("up", lang.Server{URL: site.URL + "/mcp", Headers: map[string]string{"X-Key": "k"}}, Options{})
		defer s.Close()
		for _, requests := range want {
			_, err := s.Catalog(t.Context(), lang.DefaultForm, "")
			if got := site.take(); err != nil || got != requests {
				t.Errorf("got %s and %v, want %s", got, err, requests)
			}
		}
	}
}

func TestWhatIsWithinTheOrigin(t *testing.T) {
	for _, c := range [][3]string{
		{"https://a.example/mcp", "https://A.example:443/x?q#f", "https://a.example/x?q"},
		{"https://a.example/mcp", "https://ann:pw@a.example/x", "https://a.example/x"},
		{"https://a.example/mcp", "http://a.example/mcp/", "https://a.example/mcp/"},
		{"https://a.example:8443", "http://a.example:8443/x", "https://a.example:8443/x"},
		{"https://a.example/mcp", "https://host.example/x", "https://a.example/x"}, // its Host header
		{"https://a.example/mcp", "https://a.example:8443/x"},
		{"https://a.example/mcp", "http://a.example:8000/x"},
		{"http://a.example/mcp", "https://a.example/x"},
		{"https://a.example/mcp", "https://a.example.b.example/x"},
		{"https://a.example/mcp", "https://a.example@b.example/x"},
		{"https://a.example/mcp", "ftp://a.example:443/x"},
		{"https://a.example/mcp", "https:///x"},
	} {
		conn := remoteConn{url: must.Get(url.Parse(c[0])), header: http.Header{"Host": {"host.example"}}}
		if got := cmp.Or(conn.withinOrigin(must.Get(url.Parse(c[1]))), new(url.URL)).String(); got != c[2] {
			t.Errorf("%s from %s: got %q, want %q", c[1], c[0], got, c[2])
		}
	}
}

// oldServer serves HTTP+SSE at /mcp, to requests that have its key.
func oldServer() http.HandlerFunc {
	var streams sync.Map
	return func(w http.ResponseWriter, r *http.Request) {
		stream, known := streams.Load(r.URL.RawQuery)
		switch m := readMessage(r); {
		case r.Header.Get("X-Key") != "k":
			w.WriteHeader(http.StatusForbidden)
		case r.Method == http.MethodGet:
			out := make(chan string, 8)
			streams.Store(fmt.Sprint(out), out)
			for text := fmt.Sprintf("event: endpoint\ndata: ?%v\n\n", out); r.Context().Err() == nil; {
				w.Header().Set("Content-Type", "text/event-stream")
				_, _ = io.WriteString(w, text)
				_ = http.NewResponseController(w).Flush()
				select {
				case text = <-out:
				case <-r.Context().Done():
				}
			}
		case !known:
			w.WriteHeader(http.StatusBadRequest)
		case m.Get("id") != nil:
			const result = `"result":{"protocolVersion":"2024-11-05","tools":[{"name":"t"}]}`
			stream.(chan string) <- fmt.Sprintf("data: ping\n\ndata: {\"jsonrpc\":\"2.0\",\"id\":%s,%s}\n\n", m.Get("id"), result)
		}
	}
}

func TestTheTransportIsRememberedUntilItChanges(t *testing.T) {
	var current sync.Map
	site := newSite(t, map[string]http.HandlerFunc{"/mcp": func(w http.ResponseWriter, r *http.Request) {
		handler, _ := current.Load("")
		handler.(http.Handler).ServeHTTP(w, r)
	}})
	upgraded := http.NewServeMux()
	upgraded.Handle("POST /mcp", working)
	s := New("up", lang.Server{URL: site.URL + "/mcp", Headers: map[string]string{"X-Key": "k"}}, Options{})
	defer s.Close()
	for _, step := range []struct {
		handler http.Handler
		want    string
	}{
		{oldServer(), "POST POST GET GET POST POST POST"},
		{oldServer(), "GET POST POST POST"},
		{upgraded, "GET POST POST"},
		{upgraded, "POST POST"},
		{oldServer(), "POST POST GET GET POST POST POST"},
	} {
		current.Store("", step.handler)
		catalog, err := s.Catalog(t.Context(), lang.DefaultForm, "")
		got := strings.NewReplacer(" /mcp", "", ",", "").Replace(site.take())
		if err != nil || len(catalog.Tools) != 1 || got != step.want {
			t.Fatalf("got %s and %v, want %s", got, err, step.want)
		}
	}
}

func TestAnEndpointInAnswerToAPost(t *testing.T) {
	old := oldServer()
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		isSSE   bool
	}{
		"and nothing more": {isSSE: true, handler: func(w http.ResponseWriter, r *http.Request) {
			if r.URL.RawQuery == "" {
				r = r.Clone(r.Context())
				r.Method = http.MethodGet
			}
			old(w, r)
		}},
		"and then the response": {handler: func(w http.ResponseWriter, r *http.Request) {
			events("event: endpoint\ndata: /post\n\ndata: ")(w, r)
			working(w, r)
			_, _ = io.WriteString(w, "\n\n")
		}},
	} {
		site := newSite(t, map[string]http.HandlerFunc{"/mcp": c.handler})
		s := New("up", lang.Server{URL: site.URL + "/mcp", Headers: map[string]string{"X-Key": "k"}}, Options{})
		defer s.Close()
		catalog, err := s.Catalog(t.Context(), lang.DefaultForm, "")
		if err != nil || len(catalog.Tools) != 1 || s.OneStream() != c.isSSE {
			t.Errorf("%s: got %v after %s", name, err, site.take())
		}
	}
}

func TestTheStreamAndEachPostGetTheAccessToken(t *testing.T) {
	provider := oauthtest.NewProvider(t)
	provider.AddClient("gateway", "made-up")
	server := provider.NewServer(t, oldServer())
	config := lang.Server{
		URL: server.URL, Headers: map[string]string{"X-Key": "k"},
		OAuth: &lang.OAuth{TokenURL: provider.URL + "/token", ClientID: "gateway", ClientSecret: "made-up"},
	}
	s := New("up", config, Options{})
	defer s.Close()
	must.Get(s.Catalog(t.Context(), lang.DefaultForm, ""))
	c, handshake, err := s.Open(t.Context(), ConnOptions{}, s.InitializeParams(nil), true)
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	provider.ExpireAccess()
	if tools, err := c.ListAll(t.Context(), handshake.Revision, lang.ToolsList); len(tools) != 1 {
		t.Errorf("once the stream's token has expired: %v", err)
	}
	for _, r := range server.Received("") {
		if r.Token == "" {
			t.Errorf("%s came with no token", r.Method)
		}
	}
}

func TestACallThatFindsTheTransportIsNotSentAgain(t *testing.T) {
	site := newSite(t, map[string]http.HandlerFunc{"/mcp": oldServer()})
	s := New("up", lang.Server{URL: site.URL + "/mcp", Headers: map[string]string{"X-Key": "k"}}, Options{})
	defer s.Close()
	c := must.Get(s.Connect(ConnOptions{}))
	_, err := c.Call(t.Context(), "", lang.ToolsCall, nil)
	if got := site.take(); !errors.Is(err, ErrOtherTransport) || got != "POST /mcp, GET /mcp" || c.Err() == nil {
		t.Errorf("got %s and %v", got, err)
	}
}

func TestAnEmptyCursor(t *testing.T) {
	page := func(tool, cursor string) string {
		return fmt.Sprintf(`"result":{"tools":[{"name":%q}],"nextCursor":%s}`, tool, cursor)
	}
	for name, c := range map[string]struct {
		pages map[string]string // by cursor, as JSON
		want  string
	}{
		"names a page":    {map[string]string{"null": page("a", `""`), `""`: page("b", "null")}, "ab"},
		"starts over":     {map[string]string{"null": page("a", `""`), `""`: page("a", `""`)}, "a"},
		"does that later": {map[string]string{"null": page("a", `"2"`), `"2"`: page("b", `""`), `""`: page("a", `"2"`)}, "ab"},
		"is refused":      {map[string]string{"null": page("a", `""`), `""`: `"error":{"code":-32602}`}, "a"},
		"never ends":      {map[string]string{"null": page("a", `""`), `""`: page("b", `""`)}, "never ends"},
	} {
		site := newSite(t, map[string]http.HandlerFunc{"/": stateless(func(cursor *jsonval.Value) string {
			return c.pages[cmp.Or(cursor, jsonval.MustParse("null")).String()]
		})})
		catalog, err := List(t.Context(), "up", lang.Server{URL: site.URL}, Options{})
		got := ""
		for _, tool := range cmp.Or(catalog, new(Catalog)).Tools {
			got += tool.Get("name").Text()
		}
		if got != c.want && (err == nil || c.want != "never ends" || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("one that %s: got %q and %v", name, got, err)
		}
	}
}

func TestAChildThatWritesUTF16(t *testing.T) {
	const script = `while read -r line; do
	id=${line#*\"id\":}; id=${id%%,*}
	echo '{"jsonrpc":"2.0","id":'$id',"result":{}}' | sed 's/./&@/g' | tr @ '\000'
done`
	_, err := List(t.Context(), "up", shell(t, script), Options{})
	wantError(t, err, "it is UTF-16")
}
