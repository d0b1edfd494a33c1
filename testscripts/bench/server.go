package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
)

const tool = `{"name":%q,"annotations":{"readOnlyHint":true},` +
	`"inputSchema":{"type":"object","required":["path"],"additionalProperties":false,
"properties":{"path":{"type":"string"},"head":{"type":"integer","minimum":0}}}}`

// newServer returns a minimal MCP server of revision 2026-07-28. The tools "small" and "large" return source code.
// The tool "open" starts a stream that never ends.
func newServer() (http.Handler, error) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return nil, err
	}
	source, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(root)), "src", "net", "http", "server.go"))
	if err != nil {
		return nil, err
	}
	text := func(size int) string {
		quoted, _ := json.Marshal(string(source[:size]))
		return fmt.Sprintf(`"content":[{"type":"text","text":%s}]`, quoted)
	}
	const cached = `"ttlMs":0,"cacheScope":"public",`
	results := map[string][]byte{
		"server/discover": []byte(cached + `"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}`),
		"tools/list":      fmt.Appendf(nil, cached+`"tools":[`+tool+","+tool+","+tool+"]", "small", "large", "open"),
		"tools/callsmall": []byte(text(1000)),
		"tools/calllarge": []byte(text(100_000)),
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ ID json.RawMessage }
		if body, err := io.ReadAll(r.Body); err != nil || json.Unmarshal(body, &request) != nil {
			http.Error(w, "not a request", http.StatusBadRequest)
			return
		}
		if r.Header.Get("Mcp-Name") == "open" {
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprint(w,
				`data: {"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":1,"progress":1}}`+"\n\n")
			_ = http.NewResponseController(w).Flush() // the client notices a failed write
			<-r.Context().Done()
			return
		}
		w.Header().Set("Content-Type", "application/json")
		result, ok := results[r.Header.Get("Mcp-Method")+r.Header.Get("Mcp-Name")]
		if !ok {
			w.WriteHeader(http.StatusNotFound)
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"no such method"}}`, request.ID)
			return
		}
		head := fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":{"resultType":"complete",`, request.ID)
		w.Header().Set("Content-Length", strconv.Itoa(len(head)+len(result)+2))
		_, _ = (&net.Buffers{[]byte(head), result, []byte("}}")}).WriteTo(w) // the client notices a failed write
	}), nil
}

// serveBare runs the baseline: a reverse proxy that reads each request's body first, pools
// its connections and buffers, and checks nothing. It prints its URL.
func serveBare(target string) error {
	upstream, err := url.Parse(target)
	if err != nil {
		return err
	}
	proxy := httputil.NewSingleHostReverseProxy(upstream)
	proxy.Transport = &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true}
	proxy.BufferPool = &buffers{sync.Pool{New: func() any { return new([bufferSize]byte) }}}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "http://%s\n", listener.Addr())
	return http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		proxy.ServeHTTP(w, r)
	}))
}

const bufferSize = 32 << 10

type buffers struct{ pool sync.Pool }

func (b *buffers) Get() []byte    { return b.pool.Get().(*[bufferSize]byte)[:] }
func (b *buffers) Put(buf []byte) { b.pool.Put((*[bufferSize]byte)(buf)) }
