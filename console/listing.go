package console

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/muster/muster/api"
	"github.com/muster/muster/api/client"
	"github.com/muster/muster/console/internal/text"
)

// listing is how one collection is fetched and shown.
type listing[T any] struct {
	// plural names the collection in a sentence.
	plural string
	fetch  func(*client.Client, context.Context) ([]T, error)
	titles []string
	// cells starts with what commands name the item by.
	cells func(T) []string
}

func (l listing[T]) command(a *app, use, short string) *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use: use, Short: short, Args: takes(0, 0),
		RunE: a.calling(func(ctx context.Context, c *client.Client, _ []string) error {
			items, err := l.fetch(c, ctx)
			if err != nil {
				return err
			}
			return l.print(a, items)
		}),
	})
}

// group is a command that lists the collection, with list and others below it.
func (l listing[T]) group(a *app, name string, others ...*cobra.Command) *cobra.Command {
	cmd := l.command(a, name, "List and manage "+l.plural)
	cmd.Aliases = []string{name + "s"}
	cmd.AddCommand(l.command(a, "list", "List the "+l.plural))
	cmd.AddCommand(others...)
	return cmd
}

func (l listing[T]) print(a *app, items []T) error {
	if a.json {
		return printJSON(a, api.List[T]{Items: items})
	}
	if len(items) == 0 {
		return a.sayf("There are no %s.", l.plural)
	}
	var table text.Table
	for _, title := range l.titles {
		table.Columns = append(table.Columns, text.Column{Title: title})
	}
	for _, item := range items {
		var row text.Row
		for _, cell := range l.cells(item) {
			row.Cells = append(row.Cells, text.Plain.Say(cmp.Or(cell, "-")))
		}
		table.Rows = append(table.Rows, row)
	}
	return a.print(table.Lines(text.Unlimited))
}

func (l listing[T]) names(ctx context.Context, c *client.Client) ([]string, error) {
	items, err := l.fetch(c, ctx)
	return namesOf(items, func(item T) string { return l.cells(item)[0] }), err
}

// utcTime is empty for the zero time.
func utcTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2006-01-02 15:04:05Z")
}

func commaList[T ~string](values []T) string { return strings.Join(recast[string](values), ",") }
