package analysis

import "testing"

// Users keep ids in baselines and rules. These are the first release's.
func TestFindingIDsStayAsReleased(t *testing.T) {
	var in incident
	s := settings{"name": "POST /reserve"}
	in.play(t, s, "10 redis GET stock:7 | 30 redis SET stock:7 1 | 50 SELECT n FROM items WHERE id = 5 | 70 UPDATE items SET n = 1 WHERE id = 5")
	in.play(t, s, "12 redis GET stock:7 | 20 redis SET stock:7 1 | 52 SELECT n FROM items WHERE id = 5 | 60 UPDATE items SET n = 1 WHERE id = 5")
	findings, err := in.run(t).Findings(Filter{})
	if err != nil {
		t.Fatal(err)
	}
	wantMentions(t, findings, `"id":"lost-update-f350eb"`, `"id":"lost-update-fdff0e"`)
}
