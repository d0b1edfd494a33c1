package harness

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"testing"
)

// SignInLink finds a gateway's sign-in link in a text.
var SignInLink = regexp.MustCompile(`http://127\.0\.0\.1:\d+/link/[\w-]+/[\w-]+`)

var hiddenField = regexp.MustCompile(`type="hidden" name="(\w+)" value="([^"]*)"`)

// UseLink does what a person with a key does at a sign-in link, if the authorization server asks no questions.
// It may be called from any goroutine.
func UseLink(t testing.TB, link, key string) {
	t.Helper()
	jar, _ := cookiejar.New(nil) // It fails for no options.
	browser := &http.Client{Jar: jar}
	read := func(res *http.Response, err error) (form url.Values) {
		form = url.Values{}
		if err != nil {
			t.Errorf("the link %q: %v", link, err)
			return form
		}
		defer res.Body.Close()
		page, _ := io.ReadAll(res.Body)
		if res.StatusCode != http.StatusOK {
			t.Errorf("%s answered %s:\n%s", res.Request.URL, res.Status, page)
		}
		for _, field := range hiddenField.FindAllStringSubmatch(string(page), -1) {
			form.Set(field[1], field[2])
		}
		return form
	}
	form := read(browser.Get(link)) //nolint:bodyclose // read closes it
	for _, action := range []string{"key", "begin"} {
		form["action"], form["key"] = []string{action}, []string{key}
		form = read(browser.PostForm(link, form)) //nolint:bodyclose // read closes it
	}
}
