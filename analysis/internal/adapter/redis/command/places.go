package command

// Place says where a command's keys can be among its arguments, for a search
// that cannot run this parser. It may cover words that are no keys, and misses none.
type Place struct {
	// Keys are every Step-th argument from First on, which counts from 0, up to
	// Most of them, or all for 0.
	First, Step, Most int
	// Counted says that the argument before First gives their number.
	Counted bool
	// Whole says that all the arguments together are one key.
	Whole bool
	// Script says that Lua source of unknown length comes before that number.
	Script bool
	// Reads and Changes say what it may do to them.
	Reads, Changes bool
}

// Places returns the Place of each command that reads or changes a key that it names, by its name in upper case.
func Places() map[string]Place {
	places := map[string]Place{}
	for name, s := range specs {
		if s.layout == noKeys || s.layout == everyKey || s.effect == Watch {
			continue
		}
		p := Place{Step: 1, Reads: s.effect == Read, Changes: s.effect != Read}
		switch s.layout {
		case allKeys, keysThenOne, jsonKeys, jsonTriples:
		case onlyKey:
			p.Most, p.Whole = 1, true
		case keyValuePairs:
			p.Step = 2
		case countedKeys:
			p.First, p.Counted = 1, true
		case oneThenCount, scriptName:
			p.First, p.Counted = 2, true
		case scriptBody:
			p.Script = true
		case sourceTarget, targetSource:
			p.Most, p.Reads = 2, true
		case targetSources, targetCounted, sortOptions:
			p.Reads, p.Changes = true, true
		case twoKeys:
			p.Most = 2
		case secondKey:
			p.First, p.Most = 1, 1
		case migration:
			p.First, p.Reads = 2, true
		case bitOperation:
			p.First, p.Reads = 1, true
		default:
			p.Most = 1
		}
		places[name] = p
	}
	return places
}

// Names lists every command that ParseOne knows, in upper case and in no order.
func Names() (names []string) {
	for name := range specs {
		names = append(names, name)
	}
	return names
}
