package operator

import (
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/analytics"
	"github.com/mcpfw/mcpfw/runtime/internal/store/approvals"
	"github.com/mcpfw/mcpfw/runtime/internal/store/audit"
)

// Commands cannot import the store, which is internal. These are the names that they need from it.
type (
	Store        = store.Store
	StoreOptions = store.Options
	Event        = audit.Event
	EventFilter  = audit.Filter
	ChainHead    = audit.Head
	Verification = audit.Verification
	Grouping     = analytics.Grouping
	Run          = analytics.Run
	RunPage      = analytics.RunPage
	Tool         = analytics.Tool
	Approval     = approvals.Approval
)

// The store's functions that commands need.
var (
	OpenStore        = store.Open
	ParseEventFilter = audit.ParseFilter
	ParseChainHead   = audit.ParseHead
)

// The store's constants that commands need.
const (
	KindCall       = audit.KindCall
	KindOutput     = audit.KindOutput
	KindSpend      = audit.KindSpend
	KindApproval   = audit.KindApproval
	KindLoad       = audit.KindLoad
	KindAll        = audit.KindAll
	DefaultLimit   = audit.DefaultLimit
	MaxLimit       = audit.MaxLimit
	ByRun          = analytics.ByRun
	ByConversation = analytics.ByConversation
	Gap            = analytics.Gap
	Pending        = approvals.Pending
	Approved       = approvals.Approved
	Rejected       = approvals.Rejected
	Used           = approvals.Used
)
