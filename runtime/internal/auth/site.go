package auth

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/runtime/internal/reply"
)

// Site has the gateway's host names, and the origins that may call it. It stops DNS rebinding and cross-site requests.
type Site struct {
	public  string   // the origin of the public URL, or ""
	hosts   []string // names, *.suffix or *
	origins []string
}

// NewSite checks the settings. IP addresses and localhost are always accepted as a Host, because DNS rebinding needs a
// name that an attacker controls.
func NewSite(publicURL string, hosts, origins []string) (*Site, error) {
	s := &Site{}
	for _, host := range hosts {
		if u, err := url.Parse("//" + host); err != nil || u.Host != host || u.Hostname() == "" {
			return nil, fmt.Errorf("--allowed-host %q is not a host; give a name such as mcp.corp.example", host)
		}
		s.hosts = append(s.hosts, hostName(host))
	}
	for _, text := range origins {
		origin, ok := parseOrigin(text)
		if !ok {
			return nil, fmt.Errorf("--allowed-origin %q is not an origin; "+
				"give scheme and host, such as https://app.corp.example", text)
		}
		s.origins = append(s.origins, origin.String())
	}
	if publicURL != "" {
		origin, ok := parseOrigin(publicURL)
		if !ok {
			return nil, fmt.Errorf("--public-url %q is not an origin; "+
				"give scheme and host without a path, such as https://mcp.corp.example", publicURL)
		}
		s.public, s.hosts = origin.String(), append(s.hosts, hostName(origin.Host))
	}
	return s, nil
}

// Public returns the origin of the public URL, or "".
func (s *Site) Public() string { return s.public }

func hostName(hostport string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: hostport}).Hostname()), ".")
}

// parseOrigin normalizes an origin as browsers do.
func parseOrigin(text string) (*url.URL, bool) {
	u, err := url.Parse(strings.TrimSuffix(strings.ToLower(text), "/"))
	if err != nil || u.Scheme == "" || u.Host == "" || strings.Contains(u.Host, "*") ||
		*u != (url.URL{Scheme: u.Scheme, Host: u.Host}) {
		return nil, false
	}
	u.Host = strings.TrimSuffix(u.Host, map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
	return u, true
}

// IsLoopback reports whether a host, with or without its port, names this machine.
func IsLoopback(hostport string) bool {
	name := hostName(hostport)
	addr, err := netip.ParseAddr(name)
	return name == "localhost" || err == nil && addr.IsLoopback()
}

func (s *Site) knowsHost(hostport string) bool {
	name := hostName(hostport)
	if _, err := netip.ParseAddr(name); err == nil || name == "localhost" {
		return true
	}
	return slices.ContainsFunc(s.hosts, func(entry string) bool {
		return entry == name || entry == "*" || strings.HasPrefix(entry, "*.") && strings.HasSuffix(name, entry[1:])
	})
}

// isSameOrigin reports whether the origin is this gateway's own, as the request addresses it. The scheme is not
// compared with the request's, because a proxy in front may have terminated TLS.
func (s *Site) isSameOrigin(origin *url.URL, r *http.Request) bool {
	own, ok := parseOrigin(origin.Scheme + "://" + r.Host)
	return origin.String() == s.public ||
		ok && (origin.Host == own.Host || IsLoopback(origin.Host) && IsLoopback(own.Host) && origin.Port() == own.Port())
}

// origin returns the gateway's origin, as the client of r sees it.
func (s *Site) origin(r *http.Request) string {
	switch {
	case s.public != "":
		return s.public
	case r.TLS != nil:
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

// Check refuses foreign hosts and origins, and answers CORS for listed origins.
func (s *Site) Check(refuse reply.Refuser, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !s.knowsHost(r.Host) {
			refuse(w, r, http.StatusForbidden, "the Host header is not a name of this gateway; add it with --allowed-host")
			return
		}
		sent := r.Header["Origin"]
		if len(sent) == 0 {
			next.ServeHTTP(w, r)
			return
		}
		origin, ok := parseOrigin(sent[0])
		ok = ok && len(sent) == 1
		switch {
		case ok && s.isSameOrigin(origin, r):
			next.ServeHTTP(w, r)
		case ok && slices.Contains(s.origins, origin.String()):
			serveCORS(w, r, next)
		default:
			refuse(w, r, http.StatusForbidden, "pages of this Origin may not call the gateway; add it with --allowed-origin")
		}
	})
}

// serveCORS lets a listed origin read the response. It never allows cookies.
func serveCORS(w http.ResponseWriter, r *http.Request, next http.Handler) {
	h := w.Header()
	h.Set("Access-Control-Allow-Origin", r.Header.Get("Origin"))
	h.Set("Access-Control-Expose-Headers", "*")
	h.Add("Vary", "Origin")
	if r.Method != http.MethodOptions || r.Header.Get("Access-Control-Request-Method") == "" {
		next.ServeHTTP(w, r)
		return
	}
	h.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
	h.Set("Access-Control-Allow-Headers", "*, Authorization")
	h.Set("Access-Control-Max-Age", "600")
	w.WriteHeader(http.StatusNoContent)
}
