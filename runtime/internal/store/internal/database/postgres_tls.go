package database

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jackc/pgservicefile"
	"github.com/jackc/pgx/v5/pgconn"
)

// requireTLS applies sslmode=verify-full to each host on another machine, unless the user has chosen an sslmode. The
// driver's default falls back to plain text, and `require` would give the password to anyone who answers.
func requireTLS(config *pgconn.Config, connURL string) {
	if choosesSSLMode(connURL) {
		return
	}
	first := &pgconn.FallbackConfig{Host: config.Host, Port: config.Port, TLSConfig: config.TLSConfig}
	attempts := slices.DeleteFunc(append([]*pgconn.FallbackConfig{first}, config.Fallbacks...),
		func(a *pgconn.FallbackConfig) bool { return a.TLSConfig == nil && !isLocal(a.Host) })
	for _, a := range attempts {
		if !isLocal(a.Host) {
			a.TLSConfig.InsecureSkipVerify, a.TLSConfig.ServerName = false, a.Host
		}
	}
	config.Host, config.Port, config.TLSConfig = attempts[0].Host, attempts[0].Port, attempts[0].TLSConfig
	config.Fallbacks = attempts[1:]
}

func isLocal(host string) bool {
	network, _ := pgconn.NetworkAddress(host, 0)
	addr, err := netip.ParseAddr(host)
	return network == "unix" || strings.EqualFold(host, "localhost") || err == nil && addr.IsLoopback()
}

// choosesSSLMode reports whether the URL, its service or the environment has an sslmode. The driver does not tell. As
// in the driver, the first of them that has the setting decides, even if the setting is empty.
func choosesSSLMode(connURL string) bool {
	var query url.Values
	if i := strings.LastIndex(connURL, "?"); i >= 0 {
		query, _ = url.ParseQuery(connURL[i+1:]) // the driver has accepted it
	}
	if modes := query["sslmode"]; len(modes) > 0 {
		return modes[len(modes)-1] != ""
	}
	if query.Get("ssl") == "true" {
		return true
	}
	home, _ := os.UserHomeDir()
	path := cmp.Or(query.Get("servicefile"), os.Getenv("PGSERVICEFILE"), filepath.Join(home, ".pg_service.conf"))
	if file, err := pgservicefile.ReadServicefile(path); err == nil {
		service, err := file.GetService(cmp.Or(query.Get("service"), os.Getenv("PGSERVICE")))
		if err == nil {
			if mode, ok := service.Settings["sslmode"]; ok {
				return mode != ""
			}
		}
	}
	return os.Getenv("PGSSLMODE") != ""
}

// explainTLS adds to a failure of TLS what to put in the URL.
func explainTLS(err error) error {
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case unverified:
		return fmt.Errorf("%w\nadd sslrootcert=FILE to the URL, with the certificate of the authority that signed the "+
			"server's; or sslmode=require, to encrypt without checking who answers", err)
	case strings.Contains(err.Error(), "server refused TLS connection") && !isServerError(err):
		return fmt.Errorf("%w\nturn on TLS in the server, or add sslmode=disable to the URL to use plain text", err)
	}
	return err
}

func isServerError(err error) bool {
	_, ok := errors.AsType[*pgconn.PgError](err)
	return ok
}
