package link

import (
	_ "embed"
	"errors"
	"html/template"
	"math"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/runtime/internal/reply"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
)

//go:embed page.html
var pageSource string

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{"line": plain.Line}).Parse(pageSource))
})

// A page is what page.html shows. Each part that is set appears.
type page struct {
	Title   string
	Notice  string
	AskSSO  bool
	AskKey  string // the label of the key's field
	Consent *consent
	Lists   bool
	SignIns []SignIn
	Back    string // a path at which to try again

	// [visit.show] sets these.
	Problem, Subject, CSRF string
}

// contentPolicy allows no script. It has no form-action, because browsers apply that to each redirect after a form too,
// and a provider may lead anywhere.
const contentPolicy = "default-src 'none'; style-src 'self'; img-src 'self'; base-uri 'none'; frame-ancestors 'none'"

// requestsPerMinute is each subject's limit. A sign-in takes four.
const requestsPerMinute = 120

// Mount adds the pages. Single sign-on also needs [Service.ShareSSOReturn].
func (s *Service) Mount(mux *http.ServeMux) {
	for _, method := range [...]string{"GET ", "POST "} {
		mux.Handle(method+Path+"{$}", s.handle((*visit).serveOwn))
		mux.Handle(method+Path+"{server}/{ticket}", s.handle((*visit).serveLink))
	}
	mux.Handle("GET "+strings.TrimSuffix(Path, "/"), http.RedirectHandler(Path, http.StatusFound))
	mux.Handle("GET "+Path+"{server}/"+callbackName, s.handle((*visit).finish))
	mux.HandleFunc("GET "+Path+"{server}/"+documentName, s.serveDocument)
}

// handle does what all pages share. A step responds by itself, or returns an error to show.
func (s *Service) handle(step func(*visit) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentPolicy)
		h.Set("X-Frame-Options", "DENY")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Referrer-Policy", "same-origin") // with no-referrer, a browser would send a form's Origin as null
		h.Set("Cache-Control", "no-store")
		h.Del("Access-Control-Allow-Origin") // no --allowed-origin may read a page
		v := &visit{Service: s, w: w, r: r}
		err := v.admit()
		if err == nil {
			err = step(v)
		}
		if err != nil {
			_ = v.show(page{Title: "That did not work"}, err)
		}
	})
}

// admit finds out whose browser it is, and counts the request.
func (v *visit) admit() (err error) {
	v.origin, err = v.Service.origin()
	if err != nil {
		return reply.Errorf(http.StatusNotFound, "these pages need a gateway with a --public-url that is https or on loopback")
	}
	v.readCookies()
	if v.proof.Subject == "" {
		return nil
	}
	// No caller's name starts with a space, so an agent cannot use up its person's allowance.
	wait, err := v.Registry.Store.RateLimit.Admit(v.r.Context(), " link "+v.proof.Subject, requestsPerMinute)
	if wait > 0 {
		v.w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(wait.Seconds()))))
		return reply.Errorf(http.StatusTooManyRequests, "you have made too many requests; wait a minute")
	}
	return err
}

// show sends a page, with the problem if that is not nil. It returns nil, so that a step can end with it.
func (v *visit) show(p page, problem error) error {
	status := http.StatusOK
	if problem != nil {
		status, p.Problem = v.explain(problem)
	}
	p.Subject, p.CSRF = v.proof.Subject, v.csrfToken()
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_ = pageTemplate().Execute(v.w, p) // it fails only if the client has gone
	return nil
}

// explain words an error as a sentence. One of the state may name hosts and files, so it goes only to the log.
func (v *visit) explain(err error) (status int, text string) {
	status, text = reply.Status(err), err.Error()
	if status == 0 || errors.Is(err, store.ErrUnavailable) {
		v.Log.Error("a sign-in page failed", "route", v.r.Pattern, "error", err)
		status, text = http.StatusServiceUnavailable, "the gateway cannot do this now; its log says why"
	}
	return status, strings.ToUpper(text[:1]) + plain.Line(text[1:]) + "."
}

func (v *visit) redirect(address string) error {
	v.w.Header().Set("Location", address)
	v.w.WriteHeader(http.StatusSeeOther)
	return nil
}

// submit handles a POST. `do` handles the page's own button, which needs a proof.
func (v *visit) submit(button string, do func() error) error {
	if err := v.readForm(); err != nil {
		return err
	}
	action := v.r.PostForm.Get("action")
	switch {
	case action != button:
		return v.prove(action)
	case v.proof.Subject == "":
		return errStaleForm
	}
	return do()
}

// askForProof offers the ways in which a subject can show who they are.
func (v *visit) askForProof(p page, mayHaveKey, mayHaveToken bool) page {
	hasSSO := v.Gate.SSO != nil
	p.AskSSO = hasSSO && mayHaveToken
	switch asksToken := mayHaveToken && !hasSSO && v.Gate.Issuer != nil; {
	case asksToken && mayHaveKey:
		p.AskKey = "Key or access token"
	case asksToken:
		p.AskKey = "Access token"
	case mayHaveKey:
		p.AskKey = "Key"
	}
	return p
}
