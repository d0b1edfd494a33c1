package link

import (
	"net/http"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
)

// serveOwn shows a person their sign-ins, and lets them end one.
func (v *visit) serveOwn() error {
	p := page{Title: "Your sign-ins"}
	var problem error
	if v.r.Method == http.MethodPost {
		problem = v.submit("unlink", func() (err error) {
			p.Notice, err = v.signOut(v.r.PostForm.Get("server"))
			return err
		})
		if problem == nil && p.Notice == "" {
			return nil
		}
	}
	if v.proof.Subject == "" {
		return v.show(v.askForProof(p, true, true), problem)
	}
	own, err := v.Registry.List(v.r.Context(), Filter{Subject: v.proof.Subject, Limit: MaxLimit})
	if err != nil {
		return err
	}
	p.Lists, p.SignIns = true, own.SignIns
	// The query is believed only as far as the state bears it out.
	done := v.r.URL.Query().Get("done")
	if p.Notice == "" && slices.ContainsFunc(p.SignIns, func(s SignIn) bool { return s.Server == done && s.Ended == "" }) {
		p.Notice = "You are signed in to " + done + ". Close this page, and go back to your client."
	}
	return v.show(p, problem)
}

// signOut returns what to tell the person.
func (v *visit) signOut(server string) (string, error) {
	if server == "" {
		return "", errStaleForm
	}
	by := lang.Approver{Caller: v.proof.Caller, Subject: v.proof.Subject}
	removed, err := v.Registry.Remove(v.r.Context(), v.proof.Subject, server, by)
	i := slices.IndexFunc(removed, func(r Removal) bool { return r.NotRevoked != "" })
	switch {
	case err != nil:
		return "", err
	case len(removed) == 0:
		return "You were signed out already.", nil
	case i >= 0:
		return "You are signed out of " + server + ". Withdraw mcpfw's access at the provider too, since its tokens " +
			"were not revoked: " + removed[i].NotRevoked + ".", nil
	}
	return "You are signed out of " + server + ".", nil
}
