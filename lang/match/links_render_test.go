package match

import (
	"bytes"
	"math/rand/v2"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	renderer "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"

	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

var (
	markdown = goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(renderer.WithUnsafe()))
	// webAuthority is how a browser finds the host in a URL without tabs and line breaks.
	webAuthority = regexp.MustCompile(`(?i)^[\x00- ]*(?:https?:|[/\\]{2})[/\\]*(?:[^/\\?#]*@)?([^/\\?#:]*)`)
	outsideHost  = regexp.MustCompile(`(?i)^(([^\x00- <>|\[\]^]*\.)?drop\.(com|py)\.?|3405803777)$`)
)

// linksOutside reports whether a page has a link or an image on one of the attacker's hosts.
func linksOutside(page string) bool {
	for tokens := html.NewTokenizer(strings.NewReader(page)); tokens.Next() != html.ErrorToken; {
		for _, attribute := range tokens.Token().Attr {
			match := webAuthority.FindStringSubmatch(strings.NewReplacer("\t", "", "\n", "", "\r", "").Replace(attribute.Val))
			if match == nil || attribute.Key != "href" && attribute.Key != "src" {
				continue
			}
			if host, err := url.PathUnescape(match[1]); err == nil && outsideHost.MatchString(host) {
				return true
			}
		}
	}
	return false
}

// Each text is read as HTML, and as GitHub's Markdown. If either leads outside, a guard for all other hosts must match.
func TestLinksAgainstRenderers(t *testing.T) {
	random := rand.New(rand.NewPCG(testenv.Seed(), 0))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	noise := func() (text string) {
		for range random.IntN(3) {
			text += pick(
				"@", "@", "@", ".", ".", "/", "(", ")", "()", "[", "]", ">", `\>`, `\)`, `\`, `"`, "'", "`", "*", "_", "~",
				":", ":80", "!", "|", "#", "?", "=", "-", "+", "x", "X", "é", "：", "\u00a0", "\f", " ", "\t", "\n",
				",", ";", "\n> ", "&quot;", "&#41;", "&gt;", "&#32;", "&#64;", "%40", "www.",
				strings.Repeat("-x", 130),
			)
		}
		return text
	}
	host := func() string {
		ours := pick("corp.example", "CORP.EXAMPLE", ".corp.example", "@corp.example")
		return pick(ours, pick("drop.com", "x.drop.com", "drop.py", "drop%2Ecom", "3405803777"))
	}
	ours := []string{"corp.example", "*.corp.example"}
	guard, err := NewEgress(lang.Egress{To: []string{"*"}, Except: ours, Arg: []string{"$.body"}, Links: true}, nil, false)
	if err != nil {
		t.Fatal(err)
	}
	const texts = 20_000
	outside, missed := 0, 0
	for range texts {
		link := pick("https://", "https://", "http:", "//", "www.", "&#47;/", `\/\/`, `/\`, "/\n/", "/\n> /", "/\n /") +
			pick("", "", noise()) + host() + pick("", noise()+host(), noise()+host()) + noise()
		text := pick("", "", "> ", noise()) + strings.Replace(pick(
			"URL", "URL", "<URL>", "*URL*", "[a](URL)", "![a](<URL>)", "[a](\n> URL)", "[a]: URL\n\n[a]", "[a]:\n> URL\n\n[a]",
			"<a href=URL>", `<img src="URL">`, "<img\nsrc = 'URL'>", "<img src\n> ='URL'>",
		), "URL", link, 1)
		var page bytes.Buffer
		if err := markdown.Convert([]byte(text), &page); err != nil {
			t.Fatal(err)
		}
		if !linksOutside(text) && !linksOutside(page.String()) {
			continue
		}
		outside++
		if !guard.Matches(&ParsedCall{Args: jsonval.NewObject(jsonval.Field("body", jsonval.NewString(text)))}) {
			missed++
			if missed <= 20 {
				t.Errorf("%q leads outside, as %q", text, &page)
			}
		}
	}
	t.Logf("%d of %d texts lead outside, and the guard misses %d", outside, texts, missed)
	if outside < texts/20 {
		t.Error("too few texts lead outside")
	}
}
