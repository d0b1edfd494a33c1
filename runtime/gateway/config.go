package gateway

import (
	"context"
	"log/slog"
	"runtime"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpfw/mcpfw/compiler/bundle"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/approval"
	"github.com/mcpfw/mcpfw/runtime/internal/slack"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/retention"
)

// Source is where the policy comes from. Its methods are called one at a time.
type Source interface {
	// Load reads and checks the policy as it is now.
	Load() (*bundle.Bundle, error)
	// Files lists the files to watch. A change to any of them causes another Load.
	Files() []string
}

// Config has the settings, named like the flags of `mcpfw serve`. Start from [Defaults] and set Source,
// Presets and Simulate.
type Config struct {
	Source  Source
	State   string
	Log     *slog.Logger
	Version string
	// OwnFiles is set if the gateway runs on the agent's own machine, and so protects its files from the calls.
	OwnFiles *engine.OwnFiles
	// PolicyArgs are the arguments that give `mcpfw login` the gateway's policy, from any folder.
	PolicyArgs []string
	// StartFolder is where a client on stdio started the gateway, if that is no longer the working directory.
	StartFolder string

	Shadow     bool
	RPCErrors  bool
	Separator  string
	RecordArgs bool
	Retain     retention.Change // the flags that were set

	OperatorToken  string   // if empty, the token kept in the store is used
	TokenKeys      []string // if there are none, the key file in the state's folder encrypts sign-ins
	AllowAnonymous bool
	PublicURL      string
	AllowedHosts   []string
	AllowedOrigins []string
	OIDC           OIDC
	TLSCert        string
	TLSKey         string

	ApprovalWait time.Duration
	RelayWait    time.Duration    // ApprovalWait for the relay
	Approvals    approval.Options // Open sets its PublicURL, Slack and Log
	Slack        slack.Settings
	Limits       Limits

	// Presets and Simulate serve /v1/presets and /v1/simulate, which need the compiler.
	Presets  *jsonval.Value
	Simulate func(context.Context, *engine.Engine, lang.Level, *store.Store) (jsontext.Value, error)
}

// OIDC names the identity provider whose tokens are accepted.
type OIDC struct {
	Issuer    string
	Audiences []string
	Scopes    []string // suggested to clients
	// SubjectClaim names the claim that says whose token it is. If it is empty, `sub` does, and a token may lack it.
	SubjectClaim string

	// The console signs people in as this client of the issuer.
	ClientID, ClientSecret string
	ClientScopes           []string
}

// Limits bounds what clients and servers can ask of the gateway.
type Limits struct {
	Processors     int   // how many messages are judged at once
	Memory         int64 // of the whole process; see [Limits.DefaultMemory]
	BodyBytes      int
	RelayBodyBytes int // of a request to a model; 0 is the provider's own limit
	ResponseBytes  int
	JSONDepth      int
	JSONNodes      int
	Rate           int // requests a minute for each key's caller, and each person; 0 is no limit
	OpenRequests   int // for each key's caller, and each person
	Connections    int
	ClientTimeout  time.Duration // to send a request, or to read one chunk of a response
	DrainTimeout   time.Duration
}

// Defaults returns the settings of `mcpfw serve` without flags.
func Defaults() Config {
	return Config{
		Log:       slog.Default(),
		Separator: "__",
		Approvals: approval.Options{TTL: approval.DefaultTTL},
		Slack:     slack.Settings{APIURL: slack.DefaultAPIURL},
		Limits: Limits{
			Processors: runtime.GOMAXPROCS(0), Memory: defaultMemory,
			BodyBytes: 4 << 20, ResponseBytes: 16 << 20, JSONDepth: jsonval.DefaultDepth, JSONNodes: jsonval.DefaultNodes,
			Rate: 6000, OpenRequests: 2000, Connections: 10000, ClientTimeout: 30 * time.Second, DrainTimeout: 25 * time.Second,
		},
	}
}

func (l Limits) json() jsonval.Limits { return jsonval.Limits{Depth: l.JSONDepth, Nodes: l.JSONNodes} }
