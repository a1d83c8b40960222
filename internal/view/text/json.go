package text

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"iter"
)

// JSON prints one indented value.
func JSON(w io.Writer, value any) error {
	text, err := marshal(value, "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s\n", text)
	return err
}

// JSONList prints an object with the fields of head, of which there must be at
// least one, and then the items as a list under key. They stream, one a line.
func JSONList[T any](w io.Writer, head any, key string, items iter.Seq[T]) error {
	text, err := marshal(head, "  ")
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintf(w, "%s,\n  %q: [", bytes.TrimSuffix(text, []byte("\n}")), key); err != nil {
		return err
	}
	separator, ending := "", "]"
	for item := range items {
		if text, err = marshal(item, ""); err != nil {
			return err
		}
		if _, err := fmt.Fprintf(w, "%s\n    %s", separator, text); err != nil {
			return err
		}
		separator, ending = ",", "\n  ]"
	}
	_, err = fmt.Fprintf(w, "%s\n}\n", ending)
	return err
}

// marshal also escapes the control characters that JSON allows in a string.
func marshal(value any, indent string) ([]byte, error) {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	text := bytes.TrimSpace(buffer.Bytes())
	unsafe := func(r rune) bool { return r > '~' && isControl(r) }
	if !bytes.ContainsFunc(text, unsafe) {
		return text, nil
	}
	var safe []byte
	for _, r := range string(text) {
		if unsafe(r) {
			safe = fmt.Appendf(safe, `\u%04x`, r)
		} else {
			safe = append(safe, string(r)...)
		}
	}
	return safe, nil
}
