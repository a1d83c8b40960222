package check

func init() {
	register(&Kind{Name: "write-write", Noun: "write-write race", Rank: 100, Check: findWriteWrite, Picture: bothBegun(vulnerable + "nothing orders these accesses"), Fixes: Fixes{"": {
		"Wait for one write before starting the other, or let one owner make both.",
		"Make the writes conditional on a version, so that the older one fails.",
	}}})
}

// findWriteWrite finds two changes, at least one a plain write, that nothing keeps apart.
func findWriteWrite(s *scan) {
	pairing{
		scan:    s,
		opposes: func(a, b class) bool { return a != reads && b != reads && (a == writes || b == writes) },
		benign: func(a, b *item) string {
			if a.Store.System == "" && b.Store.System == "" {
				return "" // whoever declares a write wants to know of its rivals
			}
			return "the requests are unrelated and neither write undoes what the other read, so the last writer wins"
		},
	}.find(true)
}
