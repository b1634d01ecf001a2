package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/muster/muster/api"
)

func (s *Server) getAudit(w http.ResponseWriter, r request) error {
	if r.URL.Query().Has(tailParam.name) {
		return s.getTail(w, r)
	}
	entries, err := s.estate.Ledger(r.Context(), r.number(afterParam, 0), int(r.number(limitParam, defaultLimit)))
	if err != nil {
		return err
	}
	return writeList(w, entries)
}

func (s *Server) getTail(w http.ResponseWriter, r request) error {
	if len(r.URL.Query()) > 1 {
		return api.NewProblem(api.CodeInvalidInput, "the query is not valid",
			api.FieldError{Field: tailParam.name, Message: "cannot be given with after or limit"})
	}
	last, err := s.objects.LastLedgerID(r.Context())
	if err != nil {
		return err
	}
	var entries []api.LedgerEntry
	err = s.eachPage(r.Context(), last-min(last, r.number(tailParam, 0)), last, func(page []api.LedgerEntry) error {
		entries = append(entries, page...)
		return nil
	})
	if err != nil {
		return err
	}
	return writeList(w, entries)
}

// exportAudit sends the ledger as it was when the request came.
func (s *Server) exportAudit(w http.ResponseWriter, r request) error {
	ctx, cancel := context.WithTimeout(r.Context(), callTimeout)
	defer cancel()
	last, err := s.objects.LastLedgerID(ctx)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/x-ndjson")
	if r.Method == http.MethodHead {
		return nil
	}
	begun := false
	err = contain(func() error {
		return s.eachPage(r.Context(), r.number(afterParam, 0), last, func(page []api.LedgerEntry) error {
			if _, err := s.readmit(r); err != nil {
				return err
			}
			begun = true
			return writeLines(w, page)
		})
	})
	if err != nil && begun {
		return fmt.Errorf("%w: %w", errCutShort, err)
	}
	return err
}

func writeLines(w http.ResponseWriter, page []api.LedgerEntry) error {
	control, encoder := http.NewResponseController(w), json.NewEncoder(w)
	if err := control.SetWriteDeadline(time.Now().Add(writeTimeout)); err != nil {
		return err
	}
	for _, entry := range page {
		if err := encoder.Encode(entry); err != nil {
			return err
		}
	}
	return control.Flush()
}

var errLedgerGap = errors.New("retention dropped entries while they were being read")

// eachPage visits the entries above after, up to last. The first may be gone,
// but once it has begun it fails rather than skip any.
func (s *Server) eachPage(ctx context.Context, after, last uint64, visit func([]api.LedgerEntry) error) error {
	for first := true; after < last; first = false {
		call, cancel := context.WithTimeout(ctx, callTimeout)
		page, err := s.estate.Ledger(call, after, int(min(last-after, maxLimit)))
		cancel()
		if err != nil {
			return err
		}
		if end := slices.IndexFunc(page, func(e api.LedgerEntry) bool { return e.ID > last }); end >= 0 {
			page = page[:end]
		}
		if !first && (len(page) == 0 || page[0].ID != after+1) {
			return errLedgerGap
		}
		if len(page) == 0 {
			return nil
		}
		if err := visit(page); err != nil {
			return err
		}
		after = page[len(page)-1].ID
	}
	return nil
}
