package gateway

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/teststate"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

var stricter = strings.Replace(rules, "tool: shop.wipe", "tool: [shop.wipe, shop.big]", 1)

func compile(t *testing.T, dir string, flags ...string) string {
	out := filepath.Join(t.TempDir(), "bundle.json")
	harness.Run(t, append([]string{"compile", dir, "-o", out}, flags...)...)
	return read(t, out)
}

func loadedBundle(g *harness.Gateway) string {
	return g.Do("GET", "/health", "").JSON().Get("bundle").Text()
}

func TestAHundredReloadsUnderLoadDropNoCall(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	bundles := []string{compile(t, s.policy(t, rules+callersWithKeys)), compile(t, s.policy(t, stricter+callersWithKeys))}
	dir := harness.Dir(t, map[string]string{"bundle.json": bundles[1]})
	g := harness.Serve(t, filepath.Join(dir, "bundle.json"), "--rate-limit", "0")

	var sent atomic.Int64
	var done atomic.Bool
	var clients sync.WaitGroup
	for range 4 {
		clients.Go(func() {
			for !done.Load() && !t.Failed() {
				args := fmt.Sprintf(`{"text":"%d"}`, sent.Add(1))
				want(t, "a call during reloads", call(g, "echo", args, as("bot")...), args)
			}
		})
	}
	for i := range 100 {
		before := s.calls.Load()
		write(t, dir, "bundle.json", bundles[i%2])
		if !g.Reload() {
			t.Errorf("reload %d was refused", i)
		}
		harness.Eventually(t, "a call between reloads", func() bool { return s.calls.Load() > before || t.Failed() })
	}
	done.Store(true)
	clients.Wait()
	if s.calls.Load() != sent.Load() {
		t.Errorf("%d calls were sent, and %d arrived", sent.Load(), s.calls.Load())
	}
	loads := g.Operator("GET", "/v1/audit?kind=load&limit=1000", "").JSON().Get("events")
	if loads.Len() != 101 || loads.At(0).Get("changed").String() != `["main/wipe"]` {
		t.Errorf("%d loads were recorded, the last %s", loads.Len(), loads.At(0))
	}
}

func TestABadBundleChangesNothing(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	dir := t.TempDir()
	key := filepath.Join(dir, "signer")
	harness.Run(t, "key", "signing", "-o", key)
	good := compile(t, s.policy(t, rules), "--sign", key+".key")
	loose := s.policy(t, strings.Replace(rules, "shop.wipe, verdict: deny", "shop.wipe, verdict: allow", 1))
	write(t, dir, "bundle.json", good)
	g := harness.Serve(t, filepath.Join(dir, "bundle.json"), "--trust", key+".pub")
	digest := loadedBundle(g)
	for name, text := range map[string]string{
		"empty": "", "cut": good[:len(good)/2],
		"edited": strings.ReplaceAll(good, `"deny"`, `"allow"`), "unsigned": compile(t, loose),
	} {
		write(t, dir, "bundle.json", text)
		if g.Reload() || loadedBundle(g) != digest {
			t.Errorf("the %s bundle was loaded", name)
		}
		want(t, name, call(g, "wipe", "{}"), "firewall deny: ")
	}
	write(t, dir, "bundle.json", compile(t, loose, "--sign", key+".key"))
	harness.Eventually(t, "the signed bundle to load by itself", func() bool { return call(g, "wipe", "{}") == "{}" })
}

func TestADirectoryIsWatchedAndCountersAreKept(t *testing.T) {
	t.Parallel()
	dir := newShop(t).policy(t, rules)
	write(t, dir, "team/callers.yaml", callersWithKeys)
	write(t, dir, "include.yaml", "include: [team]\n")
	g := harness.Serve(t, dir)
	mail := func() string { return g.Do("POST", "/v1/evaluate", `{"tool":"own.mail"}`, as("bot")...).Body }
	mail()
	mail()

	write(t, dir, "policy.yaml", rules+"  oops")
	g.WaitLog("policy refused")
	want(t, "the mistake's place", g.Log(), "policy.yaml:")
	write(t, dir, "policy.yaml", stricter)
	g.WaitLog("changed=main/wipe")
	want(t, "the new rule", call(g, "big", "{}", as("bot")...), "firewall deny: ")
	want(t, "the old count", mail(), `"rule":"twice"`)

	write(t, dir, "team/callers.yaml", "callers:\n"+callerLine("other", "agent"))
	harness.Eventually(t, "the key to be withdrawn", func() bool { return strings.Contains(mail(), "unauthorized") })
}

func TestALoadNeedsNoStore(t *testing.T) {
	t.Parallel()
	link := teststate.NewLink(t, teststate.Postgres(t))
	dir := newShop(t).policy(t, rules)
	g := harness.Start(t, harness.Options{Policy: dir, State: link.URL})

	link.Cut()
	write(t, dir, "policy.yaml", stricter)
	g.WaitLog("its event waits for the state")
	want(t, "a call", call(g, "echo", "{}"), "firewall deny: ")
	want(t, "evaluate", g.Do("POST", "/v1/evaluate", `{"tool":"shop.echo"}`).Body, `"verdict":"deny"`)
	want(t, "the audit log", g.Operator("GET", "/v1/audit", "").Body,
		`"service_unavailable","message":"the gateway's store cannot be reached`)
	out, err := harness.Command(t, "health", g.URL).Output()
	want(t, "health", fmt.Sprint(err, " ", string(out)), "exit status 1 unavailable "+loadedBundle(g))

	link.Restore()
	g.WaitLog("changed=main/wipe")
	harness.Eventually(t, "calls to pass again", func() bool { return call(g, "echo", "{}") == "{}" })
}

func TestAKeyIsRevokedWhileTheStateIsLocked(t *testing.T) {
	t.Parallel()
	dir := newShop(t).policy(t, rules+callersWithKeys)
	g := harness.Serve(t, dir)
	conn := must.Get(teststate.SQL(t, g.State).Conn(t.Context()))
	defer conn.Close()
	harness.Eventually(t, "the lock", func() bool {
		_, err := conn.ExecContext(t.Context(), "BEGIN IMMEDIATE")
		return err == nil
	})
	write(t, dir, "policy.yaml", stricter+"callers:\n"+callerLine("other", "agent"))
	g.Signal(syscall.SIGHUP)
	g.WaitLog("its event waits for the state")
	want(t, "the revoked key", call(g, "echo", "{}", as("bot")...), "401")

	must.Get(conn.ExecContext(t.Context(), "ROLLBACK"))
	g.WaitLog("changed=main/wipe")
	want(t, "the load's event", events(g, "kind=load&limit=1", "bundle"), loadedBundle(g))
}

func TestAFailedSaveOpensNothing(t *testing.T) {
	t.Parallel()
	dir := newShop(t).policy(t, rules)
	write(t, dir, "include.yaml", "include: [team]\n")
	write(t, dir, "team/all.yaml", callersWithKeys)
	g := harness.Serve(t, dir)
	write(t, dir, "team/all.yaml", "")
	g.WaitLog("all.yaml is now empty, as after a failed save")
	want(t, "no key", call(g, "wipe", "{}"), "401")
	want(t, "a key", call(g, "wipe", "{}", as("bot")...), "firewall deny")
}

func TestShutdownLetsCallsFinish(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	g := harness.Serve(t, s.policy(t, rules+"providers: {model: {api: openai, url: "+s.url+"}}\n"),
		"--approval-wait", "10m", "--drain-timeout", "10m")
	running, waiting, relayed := make(chan string), make(chan string), make(chan string)
	go func() { relayed <- g.Do("POST", "/llm/model/v1/chat/completions", `{"model":"m","messages":[]}`).Body }()
	go func() { running <- call(g, "slow", `{"n":1}`) }()
	go func() { waiting <- g.Do("POST", "/v1/evaluate", `{"tool":"shop.pay"}`).Body }()
	harness.Eventually(t, "both holds", func() bool {
		return g.Operator("GET", "/v1/approvals", "").JSON().Get("approvals").Len() == 2
	})
	harness.Eventually(t, "the call to start", func() bool { return s.calls.Load() == 1 })

	g.Signal(syscall.SIGTERM)
	want(t, "a wait for approval", <-waiting, `"verdict":"pending_approval"`)
	want(t, "a wait in the relay", <-relayed, "firewall_approval_pending")
	harness.Eventually(t, "new connections to be refused", func() bool {
		return harness.Command(t, "health", g.URL).Run() != nil
	})
	close(s.release)
	want(t, "the call in flight", <-running, `{"n":1}`)
	g.Wait()
}

func TestShutdownEndsAtItsTimeout(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	g := harness.Serve(t, s.policy(t, rules), "--drain-timeout", "100ms")
	send(t, g, toolCall("slow", "{}"))
	harness.Eventually(t, "the call to start", func() bool { return s.calls.Load() == 1 })
	g.Stop()
	want(t, "the log", g.Log(), "cut off")
}

func TestAnIncludedDirectoryThatDeclaresNothingIsWatched(t *testing.T) {
	t.Parallel()
	dir := newShop(t).policy(t, rules)
	write(t, dir, "include.yaml", "include: [team]\n")
	write(t, dir, "team/callers.yaml", "# No keys have been issued yet.\n")
	g := harness.Serve(t, dir)

	write(t, dir, "team/callers.yaml", callersWithKeys)
	harness.Eventually(t, "a key to be needed", func() bool {
		return strings.Contains(g.Do("POST", "/v1/evaluate", `{"tool":"own.mail"}`).Body, "unauthorized")
	})
}
