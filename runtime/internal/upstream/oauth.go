package upstream

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

// accessToken returns the cached OAuth token, or fetches one if none is valid. It returns nil if `oauth` is not set.
func (s *Server) accessToken(ctx context.Context, resource *url.URL) (*oauth2.Token, error) {
	if token := s.token.Load(); s.config.OAuth == nil || token.Valid() {
		return token, nil
	}
	select {
	case s.fetchingToken <- struct{}{}:
		defer func() { <-s.fetchingToken }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if token := s.token.Load(); token.Valid() {
		return token, nil
	}
	token, err := s.fetchToken(ctx, *resource)
	if err != nil {
		return nil, fmt.Errorf("getting its access token: %w", err)
	}
	s.token.Store(token)
	return token, nil
}

func (s *Server) fetchToken(ctx context.Context, resource url.URL) (*oauth2.Token, error) {
	x, o := expander{server: s}, s.config.OAuth
	resource.User, resource.RawQuery, resource.Fragment = nil, "", ""
	config := clientcredentials.Config{
		TokenURL: x.expand(o.TokenURL), ClientID: x.expand(o.ClientID), ClientSecret: x.expand(o.ClientSecret),
		EndpointParams: url.Values{"resource": {resource.String()}}, // RFC 8707, which the specification requires
	}
	for _, scope := range o.Scopes {
		config.Scopes = append(config.Scopes, x.expand(scope))
	}
	if x.err != nil {
		return nil, x.err
	}
	client := &http.Client{
		Transport: s.http, Timeout: 30 * time.Second,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	token, err := config.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
	if e, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return nil, fmt.Errorf("`token_url` answered HTTP %d %s; check the server's `oauth`",
			e.Response.StatusCode, s.mask(e.ErrorCode))
	}
	if err != nil {
		return nil, errors.New(s.mask(err.Error()))
	}
	return token, nil
}
