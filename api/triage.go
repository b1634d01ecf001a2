package api

import "time"

// Pass is one finished pass, or one report.
type Pass struct {
	EndedAt         time.Time `json:"endedAt"`
	DurationSeconds float64   `json:"durationSeconds"`
	Health          Health    `json:"health"`
	Drift           int       `json:"drift"`
	Message         string    `json:"message,omitempty"`
	Fence           uint64    `json:"fence,omitempty"`
	// ExitCode is that of the last command, if one exited.
	ExitCode *int `json:"exitCode,omitempty"`
	// Output is the end of what the pass printed. It may hold any character.
	Output string `json:"output,omitempty"`
}

// NodePasses is the recent passes behind one row.
type NodePasses struct {
	NodeID string `json:"nodeId"`
	// Passes has the newest first.
	Passes []Pass `json:"passes"`
	// Unavailable says why the node's passes could not be fetched, and
	// LastMessage is then what its row last said.
	Unavailable string `json:"unavailable,omitempty"`
	LastMessage string `json:"lastMessage,omitempty"`
}

// Start says that outside work has begun. It does not keep its row fresh.
type Start struct {
	// Source is as in a Report.
	Source string `json:"source,omitempty"`
}

// PauseRequest switches a reconciler off across the fleet.
type PauseRequest struct {
	Reason string `json:"reason"`
	// ForSeconds is how long. Without it the pause lasts until it is resumed.
	ForSeconds int64 `json:"forSeconds,omitempty"`
}

// Pause is an operator's switch.
type Pause struct {
	By     string    `json:"by"`
	Reason string    `json:"reason"`
	At     time.Time `json:"at"`
	// Until is zero for a pause that lasts until it is resumed.
	Until time.Time `json:"until,omitzero"`
}

// EventType names a change in the fleet.
type EventType string

// The types of event.
const (
	EventHealthChanged EventType = "health-changed"
	EventLeaderChanged EventType = "leader-changed"
	EventRowsStale     EventType = "rows-stale"
	EventNodeFailed    EventType = "node-failed"
	EventNodeRecovered EventType = "node-recovered"
	EventNodeJoined    EventType = "node-joined"
	EventNodeLeft      EventType = "node-left"
	EventPaused        EventType = "paused"
	EventResumed       EventType = "resumed"
	EventEstateRun     EventType = "estate-run"
	// EventHeartbeat goes only to webhooks.
	EventHeartbeat EventType = "heartbeat"
)

// Event is a change, as the answering node saw it. Ids are that node's own.
type Event struct {
	ID   uint64    `json:"id"`
	At   time.Time `json:"at"`
	Type EventType `json:"type"`
	// Reconciler and NodeID say what it is about. Either may be empty.
	Reconciler string `json:"reconciler,omitempty"`
	NodeID     string `json:"nodeId,omitempty"`
	// From and To are the two verdicts, or the two leaders.
	From    string `json:"from,omitempty"`
	To      string `json:"to,omitempty"`
	Message string `json:"message,omitempty"`
}

// NodeDetail is a node with its rows, as the answering node holds them.
type NodeDetail struct {
	Node
	Items []LocalRow `json:"items"`
}
