package delivery

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/muster/muster/agent/internal/delivery/remote"
	"github.com/muster/muster/agent/internal/estate"
)

// envelope is the body of every message.
type envelope struct {
	Type      string          `json:"type"`
	Timestamp time.Time       `json:"timestamp"`
	Cluster   string          `json:"cluster"`
	Data      json.RawMessage `json:"data"`
}

// post sends one message. Its id depends only on the stream and the body, so it
// is the same at every attempt, from every node.
func (s *Service) post(ctx context.Context, t target, e envelope) error {
	key, err := estate.SigningKey(t.Secret)
	if err != nil {
		return errors.New("its secret " + err.Error())
	}
	e.Cluster, e.Timestamp = s.opts.Cluster, e.Timestamp.UTC()
	body := encode(e)
	id := "msg_" + digest(append([]byte(t.progress.Stream), body...))
	return remote.Post(ctx, t.URL, key, remote.Message{ID: id, Body: body}, s.opts.Now())
}
