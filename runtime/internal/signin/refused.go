package signin

import (
	"context"
	"errors"
	"net/http"

	"github.com/mcpfw/mcpfw/lang"
)

// Refused notes a server's 401 or 403 for a token, and reports whether [Client.Token] now gives another. The error is a
// [NeededError] if a sign-in may help. With false and no error, the response is all there is to say.
// `renewed` says that the token was just given in place of one that the server refused.
func (c *Client) Refused(ctx context.Context, p Person, token string, res *http.Response, renewed bool) (bool, error) {
	isInvalid := res.StatusCode == http.StatusUnauthorized
	if c.server.OAuth.Flow != lang.UserSignIn {
		if isInvalid {
			c.cacheFor(p).drop(token)
		}
		return isInvalid, nil
	}
	var err error
	switch challenge := challengeIn(res.Header); {
	case challenge.code == "insufficient_scope":
		isInvalid, err = false, c.stepUp(ctx, p.Owner, challenge)
	case isInvalid && renewed:
		err = &NeededError{Reason: Revoked, Detail: c.words(challenge.code, challenge.description, token)}
	case isInvalid:
		err = c.replace(ctx, p, token, challenge)
	}
	if needed, ok := errors.AsType[*NeededError](err); ok {
		return false, &NeededError{Reason: needed.Reason, Detail: needed.Detail, Sent: true}
	}
	return isInvalid && err == nil, err
}

// replace refreshes a sign-in whose token was refused. A refresh does not always help: a server may have dropped the
// sign-in without telling its authorization server. So if the token before was refused too, a new sign-in is offered.
func (c *Client) replace(ctx context.Context, p Person, refused string, ch challenge) error {
	next, err := c.signedInToken(ctx, p, refused)
	if err != nil {
		return err
	}
	untried := c.limitsOf(p.Owner).untried.Swap(new(hashOf(next)))
	if untried != nil && *untried == hashOf(refused) {
		return &NeededError{Reason: Revoked, Detail: c.words(ch.code, ch.description, refused)}
	}
	return nil
}

// Accepted notes that the server has taken a person's token.
func (c *Client) Accepted(p Person, token string) {
	if c.server.OAuth.Flow != lang.UserSignIn {
		return
	}
	l := c.limitsOf(p.Owner)
	if untried := l.untried.Load(); untried != nil && *untried == hashOf(token) {
		l.untried.CompareAndSwap(untried, nil)
	}
}
