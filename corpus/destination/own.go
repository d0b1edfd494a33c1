package destination

import (
	"net/mail"
	"net/url"
	"strings"

	"github.com/mcpfw/mcpfw/lang/lazyregexp"
	"github.com/mcpfw/mcpfw/lang/links"
)

var (
	plainHost = lazyregexp.New(`^[a-z0-9-]+(\.[a-z0-9-]+)+$|^localhost$`)
	// commandStart finds each program of a plain line, with its subcommand.
	commandStart = lazyregexp.New(`(?:^|[;&|\n])\s*([\w./-]+(?: [a-z][a-z-]*(?:\s|$))?)`)
)

// Entries returns what a list needs in order to permit a value of this kind: its domains, hosts or commands, or itself.
func (k Kind) Entries(value string) (entries []string) {
	var hosts []string
	switch k {
	case Mail:
		addresses, _ := mail.ParseAddressList(value)
		for _, a := range addresses {
			hosts = append(hosts, a.Address[strings.LastIndexByte(a.Address, '@')+1:])
		}
	case URL, Host, Links:
		found, _ := links.Find(value)
		for _, link := range found {
			if !strings.Contains(link, "//") {
				link = "//" + link
			}
			if u, err := url.Parse(link); err == nil {
				hosts = append(hosts, u.Hostname())
			}
		}
	case Command:
		for _, m := range commandStart().FindAllStringSubmatch(value, -1) {
			entries = append(entries, strings.TrimSpace(m[1]))
		}
	default:
		if !strings.Contains(value, "{{") { // it would be read as a placeholder
			entries = []string{value}
		}
	}
	for _, host := range hosts {
		if host = strings.ToLower(host); plainHost().MatchString(host) {
			entries = append(entries, host)
		}
	}
	return entries
}
