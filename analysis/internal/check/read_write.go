package check

import "slices"

func init() {
	register(&Kind{Name: "read-write", Noun: "read-write race", Rank: 110, Check: findReadWrite, Picture: bothBegun(vulnerable + "nothing orders these accesses"), Fixes: Fixes{"": {
		"Finish the change, and commit it, before starting or announcing the work that reads it.",
		"Pass the value or its version along, instead of reading it again.",
	}}})
}

// findReadWrite finds a read and a change that nothing keeps apart. Where the
// change's request set off the read, read-before-commit has the say.
func findReadWrite(s *scan) {
	pairing{
		scan:    s,
		opposes: func(a, b class) bool { return (a == reads) != (b == reads) },
		benign:  func(_, _ *item) string { return "a read merely met the change of an unrelated request" },
	}.find(s.options.Everything)
	own := s.findingsOn(s.Resource)
	own.witnesses = slices.DeleteFunc(own.witnesses, func(w *Witness) bool {
		return w.Kind == s.kind && (s.setOff(w.A().Main, w.B().Main) || s.setOff(w.B().Main, w.A().Main))
	})
}
