package text

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"iter"
	"regexp"
	"strconv"
	"strings"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/renderer"
	"github.com/olekukonko/tablewriter/tw"
)

// Limit ends a sequence after n items; 0 keeps all.
func Limit[T any](items iter.Seq[T], n int) iter.Seq[T] {
	return func(yield func(T) bool) {
		shown := 0
		for item := range items {
			if shown++; !yield(item) || shown == n {
				return
			}
		}
	}
}

// Rows makes a row of each item, as it is needed.
func Rows[T any](items iter.Seq[T], row func(T) []string) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		for item := range items {
			if !yield(row(item)) {
				return
			}
		}
	}
}

// A page of a table is held and aligned at a time. Every row is padded to the
// widest, so a very wide one ends the page early.
const (
	pageRows  = 1000
	pageBytes = 1 << 20
)

// Table prints aligned columns, passing each cell through Text. The header may
// be nil. A long table comes in pages, so that its rows can stream.
func Table(w io.Writer, header []string, rows iter.Seq[[]string]) error {
	var page [][]string
	if header != nil {
		page = append(page, header)
	}
	widest := 0
	for row := range rows {
		safe, width := make([]string, len(row)), 0
		for i, cell := range row {
			safe[i] = Text(cell)
			width += len(safe[i])
		}
		if widest = max(widest, width); len(page) == pageRows || len(page)*widest > pageBytes {
			if err := tablePage(w, page); err != nil {
				return err
			}
			page, widest = page[:0], width
		}
		page = append(page, safe)
	}
	return tablePage(w, page)
}

func tablePage(w io.Writer, rows [][]string) error {
	if len(rows) == 0 {
		return nil
	}
	var page bytes.Buffer
	table := tablewriter.NewTable(&page,
		tablewriter.WithRenderer(renderer.NewBlueprint(tw.Rendition{
			Borders:  tw.BorderNone,
			Settings: tw.Settings{Lines: tw.LinesNone, Separators: tw.SeparatorsNone},
		})),
		tablewriter.WithPadding(tw.Padding{Right: "  ", Overwrite: true}),
		tablewriter.WithRowAutoWrap(tw.WrapNone),
		tablewriter.WithRowAlignment(tw.AlignLeft),
		tablewriter.WithTrimSpace(tw.Off),
		tablewriter.WithEastAsian(tw.Off),
	)
	if err := table.Bulk(rows); err != nil {
		return err
	}
	if err := table.Render(); err != nil {
		return err
	}
	for line := range bytes.Lines(page.Bytes()) {
		if _, err := fmt.Fprintf(w, "%s\n", bytes.TrimRight(line, " \n")); err != nil {
			return err
		}
	}
	return nil
}

// CSV streams rows in which no cell can act as a formula or steer a terminal.
func CSV(w io.Writer, header []string, rows iter.Seq[[]string]) error {
	out := csv.NewWriter(w)
	if err := out.Write(header); err != nil {
		return err
	}
	var safe []string
	for row := range rows {
		safe = safe[:0]
		for _, cell := range row {
			safe = append(safe, csvCell(cell))
		}
		if err := out.Write(safe); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

func prefixed(prefix string, columns ...string) []string {
	for i := range columns {
		columns[i] = prefix + columns[i]
	}
	return columns
}

// optional gives a number's cell, which is empty for nil.
func optional[N ~int64](n *N) string {
	if n == nil {
		return ""
	}
	return strconv.FormatInt(int64(*n), 10)
}

var plainNumber = regexp.MustCompile(`^[-+]?[0-9]+(\.[0-9]+)?$`)

// csvCell puts an apostrophe before what a spreadsheet would evaluate.
func csvCell(cell string) string {
	cell = escape(cell, func(r rune) bool { return isControl(r) && r != '\n' && r != '\t' })
	if text := strings.TrimSpace(cell); text != "" && strings.ContainsAny(text[:1], "=+-@") && !plainNumber.MatchString(cell) {
		return "'" + cell
	}
	return cell
}
