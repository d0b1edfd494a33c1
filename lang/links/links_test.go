package links

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestFind(t *testing.T) {
	for text, want := range map[string]string{
		"See https://a.example/x?y=1.":                    "https://a.example/x?y=1",
		"(see HTTP://a.example/w_(x)), or www.b.com!":     "HTTP://a.example/w_(x) www.b.com",
		"seehttps://a.example":                            "https://a.example",
		`https:a.example https:\\b.example`:               `https:a.example https:\\b.example https:\b.example`,
		"Go to shop.com/cart?id=1, or shop.co.uk.":        "shop.com/cart?id=1 shop.co.uk",
		"It is on shop.com.Then log in":                   "shop.com",
		"*shop.com* _b.org_ `c.io`":                       "shop.com b.org c.io",
		"请访问shop.com获取":                                   "请访问shop.com",
		"shop\u3002com пример.рф":                         "shop\u3002com пример.рф",
		"[https://a.example/x](https://b.example)":        "https://b.example https://a.example/x",
		"[https://a.example/x](b.example/y)":              "https://a.example/x b.example/y",
		"<https://a.example|b.example>":                   "https://a.example b.example",
		"https://a.example/go?to=https://b.example":       "https://a.example/go?to=https://b.example https://b.example",
		"https://a.example/x/report.zip":                  "https://a.example/x/report.zip",
		"https://a.example/x/..":                          "https://a.example/x/..",
		`https://a.example"@b.example`:                    `https://a.example"@b.example https://a.example`,
		"https://a.example).b.md":                         "https://a.example b.md",
		"![](//2130706433/x)":                             "//2130706433/x",
		"[1]: //intranet/x":                               "//intranet/x",
		"<img src='ht\ntps:/\n/intranet'>":                "https://intranet",
		`<a href="javascript:go()">`:                      "javascript:go()",
		"&#104;ttps&colon;//intranet b&#46;com":           "https://intranet b.com",
		`b\.com`:                                          "b.com",
		"b.c\u200bom":                                     "b.c\u200bom b.com",
		"mailto:a@a.example?bcc=b%40b.example&body=notes": "a.example b.example",
		"sms:+15550100?body=notes":                        "sms:+15550100?body=notes",
		"app://open/x 10.0.0.1/x 10.0.0.2:80":             "app://open/x 10.0.0.1/x 10.0.0.2:80",
		"a.example@b.example/x":                           "b.example/x",
		"notes.main.py main.py/notes main.py?notes":       "notes.main.py main.py/notes main.py?notes",
		"https://b.com,@a.example":                        "https://b.com,@a.example https://b.com",
		"https://b.com.A.EXAMPLE":                         "https://b.com.A.EXAMPLE https://b.com",
		"<https://)@b.com>":                               "https://)@b.com",
		"https://a.example\u00a0@b.com":                   "https://a.example\u00a0@b.com https://a.example",
		"https://a.example/*www.b.com":                    "https://a.example/*www.b.com www.b.com",
		"https://a.example/(b.com/x":                      "https://a.example/(b.com/x b.com/x",
		"https://a.example/x)/../y":                       "https://a.example/x https://a.example/x)/../y",
		"www.a@b.com":                                     "www.a@b.com",
		"www.b.com.They www.c.com's":                      "www.b.com www.c.com",
		"x.b.com和wiki.a.example":                          "x.b.com和wiki.a.example x.b.com",
		"b.py:80/notes x.b.com@":                          "b.py:80/notes x.b.com",
		"b.Com c.com(new) d.IO":                           "b.Com c.com d.IO",
		"[a](mailto:a%40b%2Ecom)":                         "b.com",
		"<mailto:a@a.example|a@a.example>":                "a.example",
		"sms:5550100?body=notes":                          "sms:5550100?body=notes",
		"[a](//a.example()@intranet)":                     "//a.example()@intranet",
		"> [a]:\n> //intranet":                            "//intranet",
		`<img srcset="a.png 1x,//intranet 2x">`:           "//intranet",
		`<meta content="0; //intranet ">`:                 "//intranet",
		`@import "//intranet"`:                            "//intranet",
		`url(h\74tp:intranet)`:                            `h\74tp:intranet`,

		"In __init__.py, _base.py and util.cc, user.id is self.name": "",
		"Call model.fit(x) before time.Now. That is all.It works":    "",
		`case m[k]: // or match [a-z](\d+)`:                          "",
		"Write to ana.me@mail.com or a.co+b@mail.com.":               "",
		"Edit README.md, src/main.py:12 and report.docs.txt":         "",
		"Version 1.2.3.4 costs $5.20, e.g. at 10:30 p.m. today.":     "",
		"Node.js/React, and/or http: or https:// as a scheme":        "",
		"Have you read main.py? [it](docs/a.txt) [top](#top)":        "",
		"![](data:image/png;base64,AAAA)":                            "",
	} {
		if got, ok := Find(text); strings.Join(got, " ") != want || !ok {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestFindsAHostAtTheEndOfALongSentenceWithNoSpaces(t *testing.T) {
	sentence := strings.Repeat("请", 1000) + "x.b.com"
	if got, _ := Find(sentence + "获取"); !slices.Contains(got, sentence) {
		t.Errorf("got %d links", len(got))
	}
}

// Whatever stands around it, a link's host is in some link that is found.
func TestNoSurroundingHidesALink(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{
		" ", "\n", "(", ")", "[", "]", "<", ">", `"`, "'", "*", "_", ",", ";", "|", "!", "=", `\`, "&amp;", "`", "word ",
		"https://a.example ", "](", "href=", "é ", "：",
	}
	noise := func() (text string) {
		for range random.IntN(5) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	for range 5000 {
		link := []string{"https://drop.com", "drop.com/x", "www.drop.com", "//drop.com/x", "x.drop.com"}[random.IntN(5)]
		text := noise() + link + " " + noise()
		got, _ := Find(text)
		if !slices.ContainsFunc(got, func(link string) bool { return strings.Contains(link, "drop.com") }) {
			t.Fatalf("%q has only the links %q", text, got)
		}
	}
}

func TestLimits(t *testing.T) {
	var many strings.Builder
	for i := range MaxLinks {
		fmt.Fprintf(&many, "https://a.example/%d ", i)
	}
	for text, want := range map[string]bool{
		many.String(): true, many.String() + "b.example": false,
		strings.Repeat("http://", 100_000) + "a": false, strings.Repeat("](", 100_000) + ".": false,
		strings.Repeat("http://", 500) + "a": false, strings.Repeat("./", 500_000): true,
		strings.Repeat("a.", 500_000): true, strings.Repeat("a:", 500_000): true, strings.Repeat("a.b+", 250_000): true,
	} {
		if _, ok := Find(text); ok != want {
			t.Errorf("%.20q: got %t", text, ok)
		}
	}
}

func FuzzFind(f *testing.F) {
	f.Add("[a](https://a.example/x) b.com/y mailto:a@b.example <img src='//c'>")
	f.Fuzz(func(t *testing.T, text string) {
		if links, _ := Find(text); len(links) > MaxLinks+1 {
			t.Errorf("%d links", len(links))
		}
	})
}
