package console

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"
	"unicode/utf16"

	"github.com/spf13/cobra"

	"github.com/muster/muster/api"
	"github.com/muster/muster/api/client"
	"github.com/muster/muster/console/internal/text"
)

const (
	defaultLedgerLimit = 50
	exportTimeout      = time.Hour
)

var ledgerListing = listing[api.LedgerEntry]{
	plural: "such ledger entries",
	titles: []string{"ID", "TIME", "PRINCIPAL", "EVENT", "DETAIL"},
	cells: func(e api.LedgerEntry) []string {
		return []string{strconv.FormatUint(e.ID, 10), utcTime(e.TS), e.Principal, string(e.Event), e.Detail}
	},
}

func (a *app) ledgerCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "ledger", Short: "Print who changed what, oldest first", Args: takes(0, 0)}
	after := cmd.Flags().Uint64("after", 0, "start above this `ID`, and not at the newest entries")
	limit := cmd.Flags().Int("limit", defaultLedgerLimit, "the most entries to print")
	export := cmd.Flags().Bool("export", false, "print every entry, one JSON object a line")
	cmd.MarkFlagsMutuallyExclusive("export", "limit")
	fetch := func(ctx context.Context, c *client.Client) ([]api.LedgerEntry, error) {
		if cmd.Flags().Changed("after") {
			return c.Audit(ctx, *after, *limit)
		}
		return c.AuditTail(ctx, *limit)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *limit < 1 {
			return usageError{errors.New("--limit must be at least 1; --export prints every entry"), cmd}
		}
		if *export {
			return a.callingWithin(exportTimeout, func(ctx context.Context, c *client.Client, _ []string) error {
				return a.exportLedger(ctx, c, *after)
			})(cmd, args)
		}
		return a.calling(func(ctx context.Context, c *client.Client, _ []string) error {
			entries, err := fetch(ctx, c)
			if err != nil {
				return err
			}
			return ledgerListing.print(a, entries)
		})(cmd, args)
	}
	return a.withJSON(cmd)
}

// exportLedger escapes harmful characters on the way, as printJSON does.
func (a *app) exportLedger(ctx context.Context, c *client.Client, after uint64) error {
	export, w := io.Pipe()
	defer export.Close()
	go func() { w.CloseWithError(c.ExportAudit(ctx, after, w)) }()
	in, out := bufio.NewReader(export), bufio.NewWriter(a.stdout)
	for {
		r, _, err := in.ReadRune()
		switch {
		case errors.Is(err, io.EOF):
			return out.Flush()
		case err != nil:
			return errors.Join(fmt.Errorf("the export is not complete: %w", err), out.Flush())
		case r == '\n' || !text.Harmful(r):
			if _, err := out.WriteRune(r); err != nil {
				return err
			}
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(out, `\u%04x`, unit)
			}
		}
	}
}
