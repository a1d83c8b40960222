package main

import (
	"errors"
	"strings"
	"time"
	_ "time/tzdata" // Windows and small containers have no zone files

	"github.com/spf13/cobra"

	"github.com/causal/causal/ingest"
)

// addLogFlags adds the flags that settle what a log leaves open.
func addLogFlags(cmd *cobra.Command, options *ingest.Options) {
	flags := cmd.Flags()
	flags.Func("field", "read a field of a log or a table of spans as in `MEANING=KEY` (repeatable): "+strings.Join(ingest.FieldMeanings(), ", "), func(text string) error {
		meaning, key, ok := strings.Cut(text, "=")
		if !ok {
			return errors.New("use MEANING=KEY, as in time=logged_at")
		}
		if options.Fields == nil {
			options.Fields = map[string]string{}
		}
		options.Fields[strings.ToLower(strings.TrimSpace(meaning))] = key
		return nil
	})
	flags.Func("time-zone", "`ZONE` of the log times that name none, such as UTC, Europe/Berlin or +05:30", func(text string) (err error) {
		options.Zone, err = parseZone(text)
		return err
	})
	addChoiceFlag(cmd, &options.DateOrder, "date-order", "how to read a log's date such as 01/02/2026", ingest.DateOrders()...)
}

func parseZone(text string) (*time.Location, error) {
	for _, layout := range []string{"Z07:00", "Z0700", "Z07"} {
		if t, err := time.Parse(layout, strings.TrimPrefix(strings.ToUpper(text), "UTC")); err == nil {
			_, offset := t.Zone()
			return time.FixedZone(text, offset), nil
		}
	}
	switch strings.ToLower(text) {
	case "utc":
		return time.UTC, nil
	case "local":
		return time.Local, nil
	}
	zone, err := time.LoadLocation(text)
	if err != nil || text == "" {
		return nil, errors.New("use UTC, Local, a name such as Europe/Berlin, or an offset such as +05:30")
	}
	return zone, nil
}
