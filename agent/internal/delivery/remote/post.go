package remote

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// Message is a JSON body, and the id by which a receiver knows a repeat of it.
type Message struct {
	ID   string
	Body []byte
}

// Post sends m, signed to Standard Webhooks. Only a 2xx is a success. The body
// of the answer is never read.
func Post(ctx context.Context, url string, key []byte, m Message, now time.Time) error {
	signature, err := sign(key, m, now)
	if err != nil {
		return errors.New("its secret cannot be used to sign")
	}
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(m.Body))
	if err != nil {
		return errBadURL
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set(webhooks.HeaderWebhookID, m.ID)
	req.Header.Set(webhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	req.Header.Set(webhooks.HeaderWebhookSignature, signature)
	resp, err := do(req)
	if err == nil {
		_ = resp.Body.Close()
	}
	return err
}

func sign(key []byte, m Message, now time.Time) (string, error) {
	signer, err := webhooks.NewWebhookRaw(key)
	if err != nil {
		return "", err
	}
	return signer.Sign(m.ID, now, m.Body)
}
