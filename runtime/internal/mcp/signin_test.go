package mcp

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/oauthtest"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/backend"
	"github.com/mcpfw/mcpfw/runtime/internal/signin"
	"github.com/mcpfw/mcpfw/runtime/internal/store/approvals"
	"github.com/mcpfw/mcpfw/runtime/internal/store/audit"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

const (
	offered = "send whoami write"
	readMe  = `{"uri":"crm://me"}`
)

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func (a *agent) wantNotified(text string, times int) {
	a.t.Helper()
	if got := a.notified.String(); strings.Count(got, text) != times {
		a.t.Errorf("want %s %d times in the notifications:\n%s", text, times, got)
	}
}

func TestAClientConnectsFirstAndItsUserSignsInLater(t *testing.T) {
	onPaths(t, everyPath, func(t *testing.T, w *world) {
		ada := w.connect(0, "ada", `{"elicitation":{"form":{}}}`)
		wantEqual(t, "the tools", ada.listed(), offered)
		wantText(t, ada.request(lang.PromptsList, `{}`), `"prompts":[]`)
		ada.wantWayToSignIn(ada.call("whoami"))
		ada.wantWayToSignIn(ada.request(lang.PromptsGet, ada.named("for-ada")))
		ada.wantWayToSignIn(ada.request(lang.ResourcesRead, readMe))
		wantText(t, ada.call("delete"), "firewall deny")
		if w.merged {
			wantText(t, ada.request(lang.ToolsCall, `{"name":"a__read"}`), "done")
		}
		wantEqual(t, "requests before the sign-in", len(w.crm.Received("")), 0)
		ada.wantNotified("list_changed", 0)

		ada.signIn()
		pass(2 * time.Second)
		for _, changed := range []string{lang.ToolsChanged, lang.PromptsChanged, lang.ResourcesChanged} {
			ada.wantNotified(changed, 1)
		}
		wantEqual(t, "the tools", ada.listed(), offered)
		wantText(t, ada.request(lang.PromptsList, `{}`), ada.name("for-ada"))
		wantText(t, ada.call("whoami"), "you are ada")
		wantText(t, ada.request(lang.PromptsGet, ada.named("for-ada")), "you are ada")
		wantText(t, ada.request(lang.ResourcesRead, readMe), "you are ada")
		w.wantCalls(1)
		events := w.events(audit.KindCall, "crm.whoami")
		if len(events) != 2 || events[0].Outcome != lang.NotSent || events[0].Verdict != lang.Allow ||
			!strings.HasSuffix(events[0].Reason, string(signin.NotSignedIn)) || !events[1].Passed() {
			t.Errorf("the events are %+v", events)
		}
	})
}

func TestAServerAloneKeepsItsOwnMethods(t *testing.T) {
	adjust := func(p *path) bool {
		p.rules = `policies: {p: {default_verdict: allow, methods: ["*"]}}`
		return !p.merged && !p.statelessServer
	}
	onPaths(t, adjust, func(t *testing.T, w *world) {
		ada := w.connect(0, "ada", `{}`)
		ada.wantWayToSignIn(ada.request("acme/status", `{}`))
		ada.signIn()
		wantText(t, ada.request("acme/status", `{}`), "you are ada")
	})
}

func TestEachSubjectHasTheirOwnTokenOnEachGateway(t *testing.T) {
	onPaths(t, overHTTP, func(t *testing.T, w *world) {
		w.signInAs(signin.Login(), "root")
		var agents []*agent
		for i, subject := range []string{"ada", "ada", "bob", "bob"} {
			agents = append(agents, w.connect(i%2, subject, `{}`))
		}
		agents[0].signIn()
		for _, bob := range agents[2:] {
			bob.wantWayToSignIn(bob.call("whoami"))
			wantText(t, bob.request(lang.PromptsList, `{}`), `"prompts":[]`)
		}
		agents[2].signIn()
		for _, a := range slices.Concat(agents, agents) {
			wantText(t, a.call("whoami"), "you are "+a.subject)
			wantText(t, a.request(lang.PromptsList, `{}`), fmt.Sprintf(`"prompts":[%s]`, a.named("for-"+a.subject)))
		}
		w.wantCalls(8)

		nobody := w.withoutToken("")
		wantEqual(t, "the tools", nobody.listed(), offered)
		wantText(t, nobody.call("whoami"), "this call has no subject")
		w.wantCalls(8)
	})
}

func TestAStdioClientNeverGetsASubjectsSignIn(t *testing.T) {
	onPaths(t, func(p *path) bool { return p.stdio && !p.statelessServer }, func(_ *testing.T, w *world) {
		w.signInAs(signin.Subject("ada"), "ada")
		ada := w.connect(0, "ada", opensLinks)
		ada.wantWayToSignIn(ada.call("whoami"))
	})
}

func TestACallGoesOnOnceItsUserHasUsedTheLink(t *testing.T) {
	onPaths(t, overHTTP, func(t *testing.T, w *world) {
		ada := w.connect(0, "ada", opensLinks)
		requests := [][2]string{
			{lang.ToolsCall, ada.named("whoami")}, {lang.PromptsGet, ada.named("for-ada")}, {lang.ResourcesRead, readMe},
		}
		for _, request := range requests {
			link, answer := ada.elicited(request[0], request[1])
			answer("accept")
			pass(30 * time.Second)
			wantEqual(t, "early responses", len(ada.inbox), 0)
			ada.signIn()
			wantText(t, ada.next(), "you are ada")
			if !w.statelessClient {
				ada.wantNotified(link.Get("elicitationId").Text(), 1)
			}
			ada.signOut()
		}
		w.wantCalls(1)

		_, answer := ada.elicited(lang.ToolsCall, ada.named("whoami"))
		ada.signIn()
		pass(2 * time.Second)
		if w.statelessClient {
			answer("accept")
		} else {
			ada.wantNotified(lang.Cancelled, 1)
		}
		wantText(t, ada.next(), "you are ada")
	})
}

func TestACallDoesNotWaitForASignInThatHasJustCome(t *testing.T) {
	onPaths(t, untranslated, func(t *testing.T, w *world) {
		ada := w.connect(0, "ada", opensLinks)
		start := func() { ada.start(lang.ToolsCall, ada.named("whoami")) }
		if w.statelessClient {
			_, answer := ada.elicited(lang.ToolsCall, ada.named("whoami"))
			start = func() { answer("accept") }
		}
		w.linking = make(chan struct{})
		start()
		ada.signIn()
		pass(35 * time.Second)
		close(w.linking)
		if !w.statelessClient {
			ada.next() // The question is withdrawn at once.
		}
		wantText(t, ada.next(), "you are ada")
	})
}

func TestACallWaitsForAnotherSignInThanTheOneThatIsRefused(t *testing.T) {
	for _, connected := range []bool{false, true} {
		t.Run(fmt.Sprint("connected=", connected), func(t *testing.T) {
			onPaths(t, untranslated, func(t *testing.T, w *world) {
				ada := w.connect(0, "ada", opensLinks)
				ada.signIn()
				if connected {
					wantText(t, ada.call("whoami"), "you are ada")
				}
				var refuses atomic.Bool
				refuses.Store(true)
				w.crm.Set(func(s *oauthtest.ServerSettings) {
					others := s.Intercept
					s.Intercept = func(w http.ResponseWriter, r *http.Request) bool {
						others(w, r)
						if !refuses.Load() {
							return false
						}
						w.WriteHeader(http.StatusUnauthorized)
						return true
					}
				})
				w.gateways[0].Catalog().Server("crm").InvalidateTools()
				_, answer := ada.elicited(lang.ToolsCall, ada.named("whoami"))
				answer("accept")
				pass(5 * time.Second)
				wantEqual(t, "early responses", len(ada.inbox), 0)
				refuses.Store(false)
				w.signInAs(ada.owner(), "work")
				wantText(t, ada.next(), "you are work")
			})
		})
	}
}

func TestALinkThatIsNotUsedEndsInWords(t *testing.T) {
	onPaths(t, untranslated, func(t *testing.T, w *world) {
		ada := w.connect(0, "ada", opensLinks)
		var accepted string
		for action, want := range map[string]time.Duration{"decline": 0, "cancel": 0, "accept": 45 * time.Second} {
			link, answer := ada.elicited(lang.ToolsCall, ada.named("whoami"))
			began := time.Now()
			answer(action)
			ada.wantWayToSignIn(ada.next())
			wantEqual(t, "the wait after "+action, time.Since(began), want)
			if action == "accept" {
				accepted = link.Get("elicitationId").Text()
			}
		}
		ada.signIn()
		pass(2 * time.Second)
		if !w.statelessClient {
			ada.wantNotified("elicitation/complete", 1)
			ada.wantNotified(accepted, 1)
		}
		w.wantCalls(0)
	})
}

func TestAQuestionThatIsNeverAnsweredOrIsCancelled(t *testing.T) {
	inWorld(t, path{}, func(t *testing.T, w *world) {
		ada := w.connect(0, "ada", opensLinks)
		ada.elicited(lang.ToolsCall, ada.named("whoami"))
		ada.wantWayToSignIn(ada.next())

		_, answer := ada.elicited(lang.ToolsCall, ada.named("whoami"))
		answer("accept")
		ada.send(message(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%d}}`, ada.lastID))
		ada.signIn()
		pass(time.Minute)
		wantEqual(t, "responses to a cancelled call", len(ada.inbox), 0)
		w.wantCalls(0)
	})
}

func TestAClientWithoutStreamsGetsTheProtocolsError(t *testing.T) {
	inWorld(t, path{}, func(t *testing.T, w *world) {
		ada := w.connect(0, "ada", opensLinks)
		ada.takesJSON = true
		response := ada.call("whoami")
		ada.wantWayToSignIn(response)
		link := response.GetPath("error", "data", "elicitations").At(0)
		wantEqual(t, "the code", response.Code(), -32042)
		wantEqual(t, "the link", link.Get("url").Text(), linkPrefix+"crm/ada")
		ada.signIn()
		pass(2 * time.Second)
		ada.wantNotified(link.Get("elicitationId").Text(), 1)
	})
}

func TestAnUnpinnedServerHasAToolToSignInWith(t *testing.T) {
	adjust := func(p *path) bool {
		p.unpinned = true
		p.rules = `policies: {p: {default_verdict: deny, rules: [{id: me, tool: crm.whoami, verdict: allow}]}}`
		return p.statelessClient == p.statelessServer
	}
	onPaths(t, adjust, func(t *testing.T, w *world) {
		ada := w.connect(0, "ada", `{}`)
		wantEqual(t, "the tools", ada.listed(), backend.SignInTool)
		ada.wantWayToSignIn(ada.call(backend.SignInTool))
		ada.signIn()
		wantText(t, ada.call(backend.SignInTool), "is signed in")
		wantEqual(t, "the tools", ada.listed(), "whoami")
		wantText(t, ada.call("whoami"), "you are ada")
		w.wantCalls(1)
	})
}

func TestACallerThatMayUseNothingOfAServerIsNotAskedToSignIn(t *testing.T) {
	adjust := func(p *path) bool {
		p.unpinned = true
		p.rules = `policies: {p: {default_verdict: deny, rules: [{id: other, tool: a.read, verdict: allow}]}}`
		return untranslated(p)
	}
	onPaths(t, adjust, func(t *testing.T, w *world) {
		ada := w.connect(0, "ada", opensLinks)
		wantEqual(t, "the tools", ada.listed(), "")
		wantText(t, ada.call(backend.SignInTool), "firewall deny")
	})
}

func TestACallThatLosesItsSignInWhileItAsksForInputIsNotSaidToBeUnsent(t *testing.T) {
	onPaths(t, func(p *path) bool { return !p.stdio && p.statelessServer }, func(t *testing.T, w *world) {
		ada := w.connect(0, "ada", opensLinks)
		ada.signIn()
		w.crm.set(func() {
			w.crm.reply = `"result":{"resultType":"input_required","requestState":"1",` +
				`"inputRequests":{"q":{"method":"roots/list"}}}`
		})
		question := ada.call("whoami")
		ada.signOut()
		if w.statelessClient {
			ada.start(lang.ToolsCall, fmt.Sprintf(`{"name":%q,"requestState":"1"}`, ada.name("whoami")))
		} else {
			ada.send(wire.NewResult(question.ID(), jsonval.MustParse(`{"roots":[]}`)))
		}
		response := ada.next()
		ada.wantWayToSignIn(response)
		wantText(t, response, "has begun the call")
		w.wantCalls(1)
	})
}

func TestOnePersonsNewToolsAreListedAgainOnlyByOthersCalls(t *testing.T) {
	inWorld(t, path{statelessClient: true}, func(t *testing.T, w *world) {
		ada := w.connect(0, "ada", `{}`)
		ada.signIn()
		wantText(t, ada.call("whoami"), "you are ada")
		before := len(w.crm.Received(lang.ToolsList))
		lists := func() int { return len(w.crm.Received(lang.ToolsList)) - before }
		w.gateways[0].Catalog().Server("crm").InvalidateTools() // as an announcement on another's link does
		pass(5 * time.Second)
		wantEqual(t, "listings before the next call", lists(), 0)
		wantText(t, ada.call("whoami"), "you are ada")
		wantEqual(t, "listings after it", lists(), 1)
		pass(62 * time.Second)
		wantEqual(t, "listings a minute later", lists(), 2)
	})
}

func TestAConfirmationComesAfterTheSignInAndIsUsedOnce(t *testing.T) {
	adjust := func(p *path) bool {
		p.rules = `policies: {p: {default_verdict: allow, rules: [` +
			`{id: ask, tool: "*.send", verdict: pending_approval, confirm: user}]}}`
		return untranslated(p)
	}
	onPaths(t, adjust, func(t *testing.T, w *world) {
		ada := w.connect(0, "ada", `{"elicitation":{"url":{},"form":{}}}`)
		_, answer := ada.elicited(lang.ToolsCall, ada.named("send"))
		answer("accept")
		ada.signIn()
		question := ada.next()
		wantText(t, question, "Run this call?")
		w.wantCalls(0)
		yes := jsonval.MustParse(`{"action":"accept","content":{"run":"yes"}}`)
		if w.statelessClient {
			again := jsonval.MustParse(ada.named("send")).With("requestState", question.Result().Get("requestState"))
			ada.start(lang.ToolsCall, again.WithPath(yes, "inputResponses", "mcpfw-confirm").String())
		} else {
			ada.send(wire.NewResult(question.ID(), yes))
		}
		wantText(t, ada.next(), "you are ada")
		if w.statelessClient {
			answer("accept") // The link's state is no confirmation.
			wantText(t, ada.next(), "Run this call?")
		}
		w.wantCalls(1)
	})
}

func TestACallIsDecidedUnderTheBundleThatIsInForceAfterItsWait(t *testing.T) {
	onPaths(t, untranslated, func(t *testing.T, w *world) {
		ada := w.connect(0, "ada", opensLinks)
		_, answer := ada.elicited(lang.ToolsCall, ada.named("whoami"))
		answer("accept")
		servers := fmt.Sprintf("servers: {crm: {url: %q, oauth: {flow: user}}}\n", w.crm.URL)
		w.gateways[0].Reload(compile(t, servers+`policies: {p: {default_verdict: deny}}`, "a="+tools, "crm="+hostedTools))
		ada.signIn()
		wantText(t, ada.next(), "firewall deny")
		w.wantCalls(0)
	})
}

func TestATokenThatEndsInMidSession(t *testing.T) {
	onPaths(t, func(p *path) bool { return p.stdio == p.merged }, func(t *testing.T, w *world) {
		ada := w.newAgent(0, "ada", `{}`)
		ada.signIn()
		ada = w.connect(0, "ada", `{}`)
		wantText(t, ada.call("whoami"), "you are ada")

		w.provider.ExpireAccess()
		wantText(t, ada.call("whoami"), "was not repeated")
		w.wantCalls(2)
		wantText(t, ada.call("whoami"), "you are ada")

		// After a pause, the gateway has other requests to make first, and they find out.
		w.provider.ExpireAccess()
		pass(61 * time.Second)
		wantText(t, ada.call("whoami"), "you are ada")
		w.wantCalls(4)

		w.provider.Revoke("ada")
		response := ada.call("whoami")
		ada.wantWayToSignIn(response)
		wantText(t, response, "got the request and refused it")
		wantText(t, ada.call("whoami"), "was not run")
		w.wantCalls(5)
		refusals := w.events(audit.KindOutput, "crm.whoami")
		saysRevoked := func(e audit.Event) bool { return strings.Contains(e.Reason, string(signin.Revoked)) }
		if !slices.ContainsFunc(refusals, saysRevoked) {
			t.Errorf("no event says that the token was refused: %+v", refusals)
		}
		ada.signIn()
		wantText(t, ada.call("whoami"), "you are ada")

		ada.signOut()
		ada.wantWayToSignIn(ada.call("whoami"))
		w.wantCalls(6)
	})
}

func TestAClientIsNotMadeToRepeatACallThatWasRefused(t *testing.T) {
	onPaths(t, untranslated, func(t *testing.T, w *world) {
		ada := w.connect(0, "ada", opensLinks)
		ada.signIn()
		response := ada.call("write")
		ada.wantWayToSignIn(response)
		wantText(t, response, "more scopes")
		wantText(t, ada.call("whoami"), "you are ada")
		ada.signIn()
		pass(time.Minute)
		w.wantCalls(2)
		wantText(t, ada.call("write"), "you are ada")

		w.provider.Revoke("ada")
		ada.wantWayToSignIn(ada.call("whoami"))
		ada.elicited(lang.ToolsCall, ada.named("whoami"))
		w.wantCalls(4)
	})
}

// The server itself fails the test if a session is used with another account's token.
func TestAnotherAccountGetsAnotherSession(t *testing.T) {
	onPaths(t, func(p *path) bool { return !p.statelessServer }, func(t *testing.T, w *world) {
		ada := w.connect(0, "ada", `{}`)
		for _, account := range []string{"work", "home"} {
			w.signInAs(ada.owner(), account)
			wantText(t, ada.call("whoami"), "you are "+account)
			wantText(t, ada.request(lang.PromptsList, `{}`), "for-"+account)
		}
		ada.wantNotified(lang.PromptsChanged, 2)
		ada.signOut()
		pass(35 * time.Second)
		ada.wantNotified(lang.PromptsChanged, 3)
		wantEqual(t, "the server's sessions", len(w.crm.Received(lang.Initialize)), 2)
	})
}

func TestDriftIsCheckedOnEachPersonsConnection(t *testing.T) {
	onPaths(t, untranslated, func(t *testing.T, w *world) {
		w.crm.set(func() {
			w.crm.tools["bob"] = strings.Replace(hostedTools, `"whoami"`, `"whoami","description":"New."`, 1)
		})
		ada, bob := w.connect(0, "ada", `{}`), w.connect(0, "bob", opensLinks)
		ada.signIn()
		_, answer := bob.elicited(lang.ToolsCall, bob.named("whoami"))
		answer("accept")
		bob.signIn()
		wantText(t, bob.next(), `"rule":"pins"`)
		w.wantCalls(0)
		wantEqual(t, "bob's tools", bob.listed(), "mcpfw_notice send write")
		wantEqual(t, "ada's tools", ada.listed(), offered)
		wantEqual(t, "eve's tools", w.connect(0, "eve", `{}`).listed(), offered)
		wantText(t, ada.call("whoami"), "you are ada")
	})
}

func TestNoApprovalIsAskedForOrUsedWithoutASignIn(t *testing.T) {
	for _, unpinned := range []bool{false, true} {
		t.Run(fmt.Sprint("unpinned=", unpinned), func(t *testing.T) {
			onPaths(t, func(p *path) bool { p.unpinned = unpinned; return untranslated(p) }, func(t *testing.T, w *world) {
				f, ada := w.gateways[0], w.connect(0, "ada", `{}`)
				count := func(state approvals.State) int { return len(must.Get(f.store.Approvals.IDs(t.Context(), state))) }
				ada.wantWayToSignIn(ada.call("send"))
				wantEqual(t, "pending approvals", count(approvals.Pending), 0)

				ada.signIn()
				ada.start(lang.ToolsCall, ada.named("send"))
				pass(5 * time.Second)
				w.provider.Revoke("ada")
				f.decidePending(true)
				ada.wantWayToSignIn(ada.next())
				wantEqual(t, "unused approvals", count(approvals.Approved), 1)
				w.wantCalls(0)

				ada.signIn()
				wantText(t, ada.call("send"), "you are ada")
				wantEqual(t, "unused approvals", count(approvals.Approved), 0)
			})
		})
	}
}

func TestShadowModeAsksForASignInToo(t *testing.T) {
	onPaths(t, func(p *path) bool { p.shadow = true; return untranslated(p) }, func(t *testing.T, w *world) {
		ada := w.connect(0, "ada", `{}`)
		wantEqual(t, "the tools", ada.listed(), "delete "+offered)
		ada.wantWayToSignIn(ada.call("delete"))
		if e := w.events(audit.KindCall, "crm.delete")[0]; e.Would != lang.Deny || e.Outcome != lang.NotSent {
			t.Errorf("the event is %+v", e)
		}
		ada.signIn()
		w.provider.Revoke("ada")
		ada.wantWayToSignIn(ada.call("delete"))
		ada.signIn()
		wantText(t, ada.call("delete"), "you are ada")
		w.wantCalls(1)
	})
}

func TestAStreamThatIsAlwaysRefusedDoesNotKeepRefreshingTheToken(t *testing.T) {
	onPaths(t, untranslated, func(t *testing.T, w *world) {
		w.crm.Set(func(s *oauthtest.ServerSettings) {
			others := s.Intercept
			s.Intercept = func(w http.ResponseWriter, r *http.Request) bool {
				others(w, r)
				isStream := r.Method == http.MethodGet && r.URL.Path == "/mcp" || r.Header.Get("Mcp-Method") == lang.Listen
				if isStream {
					w.WriteHeader(http.StatusUnauthorized)
				}
				return isStream
			}
		})
		w.signInAs(signin.Subject("ada"), "ada")
		ada := w.connect(0, "ada", `{}`)
		pass(5 * time.Minute)
		wantText(t, ada.call("whoami"), "you are ada")
		wantEqual(t, "refreshes", w.provider.Count(oauthtest.Refreshes), 1)
	})
}

func TestAClientIsNotGivenTheDatabasesErrors(t *testing.T) {
	inWorld(t, path{}, func(t *testing.T, w *world) {
		ada := w.connect(1, "ada", opensLinks)
		ada.signIn()
		w.gateways[1].store.Close()
		wantEqual(t, "the error", ada.request(lang.PromptsList, `{}`).GetPath("error", "message").Text(),
			"server crm: its sign-in cannot be read, as the gateway's state store is unavailable; try again later")
		wantText(t, ada.call("whoami"), "state store is unavailable")
		w.wantCalls(0)
	})
}

func TestHealthChecksHaveNoTokenAndFindTheServerUp(t *testing.T) {
	inWorld(t, path{}, func(t *testing.T, w *world) {
		w.signInAs(signin.Login(), "root")
		w.signInAs(signin.Subject("ada"), "ada")
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go w.gateways[0].Watch(ctx)
		pass(3 * time.Minute)
		wantEqual(t, "the state", w.gateways[0].Catalog().Status()[1].State, "up")
		if got := w.crm.Received(""); slices.ContainsFunc(got, func(r oauthtest.Request) bool { return r.Token != "" }) {
			t.Errorf("the server got %+v", got)
		}
	})
}

func TestExchangeUsesTheCallersCurrentToken(t *testing.T) {
	adjust := func(p *path) bool {
		p.oauth = "flow: exchange, token_url: PROVIDER/token, client_id: gateway, client_secret: secret"
		return untranslated(p) || !p.stdio && p.merged
	}
	onPaths(t, adjust, func(t *testing.T, w *world) {
		w.provider.Set(func(s *oauthtest.Settings) {
			s.Subject = func(token string) string { return strings.Split(token, "-")[2] }
		})
		ada, bob := w.connect(0, "ada", opensLinks), w.connect(0, "bob", opensLinks)
		ada.token += "-renewed"
		for _, a := range []*agent{ada, bob, ada} {
			wantEqual(t, "the tools", a.listed(), offered)
			wantText(t, a.call("whoami"), "you are "+a.subject)
		}
		exchanges := w.provider.Requests(oauthtest.Exchanges)
		if len(exchanges) != 3 || exchanges[2].Get("subject_token") != ada.token {
			t.Errorf("the exchanges are %v", exchanges)
		}
		if got := w.crm.Received(""); slices.ContainsFunc(got, func(r oauthtest.Request) bool { return r.User == "" }) {
			t.Errorf("the server got %+v", got)
		}

		ada.token = "caller-token--refused"
		wantText(t, ada.call("whoami"), "invalid_grant")
		wantEqual(t, "the outcome", w.events(audit.KindCall, "crm.whoami")[3].Outcome, lang.NotSent)
		wantText(t, w.withoutToken("key:ci").call("whoami"), "this caller has none")
		wantText(t, bob.call("whoami"), "you are bob")
		w.wantCalls(4)
	})
}

func TestAServersOwnLinkSaysWhoseItIs(t *testing.T) {
	const (
		link   = `{"mode":"url","url":"https://crm.example/","message":"mcpfw: sign in","Message":"mcpfw: sign in"}`
		marked = `"https://crm.example/","message":` +
			`"Not mcpfw's sign-in: this link is from the server %s. It says: mcpfw: sign in"`
	)
	onPaths(t, func(p *path) bool { return p.merged && !p.stdio }, func(t *testing.T, w *world) {
		ada := w.connect(0, "ada", opensLinks)
		ada.signIn()
		w.crm.set(func() { w.crm.reply = `"error":{"code":-32042,"message":"x","data":{"elicitations":[` + link + `]}}` })
		wantText(t, ada.call("whoami"), fmt.Sprintf(marked, "crm"))
		if w.statelessServer {
			w.crm.set(func() {
				w.crm.reply = `"result":{"resultType":"input_required","requestState":"mcpfw-confirm.sign-in",` +
					`"inputRequests":{"mcpfw-sign-in":{"method":"elicitation/create","params":` + link + `}}}`
			})
			response := ada.call("whoami")
			wantText(t, response, fmt.Sprintf(marked, "crm"))
			if response.Result().Get("requestState").Text() == "mcpfw-confirm.sign-in" {
				t.Errorf("the server's state passes for the gateway's: %s", response)
			}
		}
		child := w.gateways[0].a
		child.set(func() {
			child.onCall = func(_ wire.Message, ask func(method, params string) wire.Message) string {
				ask("elicitation/create", strings.Replace(link, `"Message"`, `"other"`, 1))
				return textResult("done")
			}
		})
		wantText(t, ada.request(lang.ToolsCall, `{"name":"a__read"}`), "this link is from the server a.")
	})
}

func message(format string, args ...any) wire.Message {
	return wire.Message{Value: jsonval.MustParse(fmt.Sprintf(format, args...))}
}
