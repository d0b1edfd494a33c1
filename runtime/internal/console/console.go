// Package console serves the web console. Start at Mount, then web/app.js.
//
// The static files contain no data and need no key. The pages read all data from /v1, as the person who signed in.
package console

import (
	"cmp"
	"embed"
	"io/fs"
	"net/http"
	"path"

	"github.com/go-json-experiment/json"

	"github.com/mcpfw/mcpfw/runtime/internal/auth"
	"github.com/mcpfw/mcpfw/runtime/internal/reply"
)

//go:embed web
var files embed.FS

// contentPolicy is the CSP. Its Trusted Types settings stop scripts from turning any string into HTML.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// contentTypes is used instead of the system's MIME table, which on Windows may say that a script is plain text.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8", ".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8",
	".svg": "image/svg+xml",
}

// Mount adds the console. `shareCallback` is middleware that takes other pages' returns from the identity provider.
func Mount(mux *http.ServeMux, gate *auth.Gate, shareCallback func(http.Handler) http.Handler) {
	toConsole := http.RedirectHandler("/console", http.StatusFound)
	mux.Handle("GET /{$}", toConsole)
	mux.Handle("GET /console/{$}", toConsole)
	mux.HandleFunc("GET /console", serveFile)
	mux.HandleFunc("GET /console/{file...}", serveFile)
	mux.Handle("GET "+auth.CallbackPath, shareCallback(http.HandlerFunc(serveFile)))
	mux.HandleFunc("GET /console/sso", func(w http.ResponseWriter, _ *http.Request) {
		reply.JSON(w, http.StatusOK, map[string]string{"origin": gate.SSOOrigin()})
	})
	mux.HandleFunc("POST /console/sso", func(w http.ResponseWriter, r *http.Request) {
		start, err := gate.StartSSO(r.Context())
		answer(w, r, start, err)
	})
	mux.HandleFunc("POST /console/session", func(w http.ResponseWriter, r *http.Request) {
		s, err := signIn(w, r, gate)
		answer(w, r, s, err)
	})
	mux.HandleFunc("DELETE /console/session", func(w http.ResponseWriter, r *http.Request) {
		if err := gate.SignOut(w, r); err != nil {
			reply.Error(w, r, http.StatusServiceUnavailable, "the gateway's store could not record the end of the session")
			return
		}
		reply.JSON(w, http.StatusOK, struct{}{})
	})
}

func serveFile(w http.ResponseWriter, r *http.Request) {
	name := cmp.Or(r.PathValue("file"), "index.html")
	data, err := fs.ReadFile(files, "web/"+name)
	if err != nil {
		reply.Error(w, r, http.StatusNotFound, "the console has no such file")
		return
	}
	h := w.Header()
	h.Set("Content-Type", contentTypes[path.Ext(name)])
	h.Set("Content-Security-Policy", contentPolicy)
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Cross-Origin-Opener-Policy", "same-origin")
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Cache-Control", "no-cache")
	_, _ = w.Write(data) // it fails only if the client has gone
}

type session struct {
	auth.Identity
	CSRFToken string `json:"proof"`
}

func signIn(w http.ResponseWriter, r *http.Request, gate *auth.Gate) (s session, err error) {
	const maxSignInBytes = 16 << 10
	var body struct {
		Key string             `json:"key"`
		SSO *auth.SignInReturn `json:"sso"`
	}
	if err := json.UnmarshalRead(http.MaxBytesReader(w, r.Body, maxSignInBytes), &body); err != nil {
		return s, reply.Errorf(http.StatusBadRequest, `send {"key": "…"}, of at most 16 KiB`)
	}
	if body.SSO != nil {
		s.Identity, s.CSRFToken, err = gate.FinishSSO(w, r, *body.SSO)
	} else {
		s.Identity, s.CSRFToken, err = gate.SignIn(w, r, body.Key)
	}
	return s, err
}

func answer[T any](w http.ResponseWriter, r *http.Request, body T, err error) {
	if err != nil {
		reply.Error(w, r, reply.Status(err), err.Error())
		return
	}
	reply.JSON(w, http.StatusOK, body)
}
