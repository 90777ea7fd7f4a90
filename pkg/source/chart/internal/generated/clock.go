package generated

import (
	"encoding/json"
	"regexp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
)

// A chart may make a password of the time. So a call of now is a generated value if it lands in a Secret's
// data as anything but a date. Any other gives the time of the render, and is not recorded.

const nowFunction = "now"

// TimeZone is that of a recorded time, which must read the same on every machine.
var TimeZone = time.FixedZone("UTC", 0)

var date = regexp.MustCompile(`\d{4}-\d\d-\d\d`)

// Now returns the replacement for the function now.
func (r *Recorder) Now(now func() time.Time) func() time.Time {
	return func() time.Time {
		at, c := now(), r.identify(nowFunction, nil)
		if !r.recordsTime(c) {
			return at
		}
		if c = r.record(c); c.Result == "" {
			c.Result = encode(at)
		}
		decodeResult(c, &at)
		return at.In(TimeZone)
	}
}

// otherTime differs from a recorded time in every part.
func otherTime(result string) string {
	var at time.Time
	_ = json.Unmarshal([]byte(result), &at) // a damaged result has failed the render before
	return encode(at.AddDate(1, 1, 1).Add(time.Hour + time.Minute + time.Second + 111_111_111))
}

// clockCalls returns the slots of the calls of now that make no password.
func (t *trace) clockCalls() sets.Set[string] {
	makesPassword := func(f *field) bool {
		return f.inSecret() && slices.ContainsFunc(f.parts, func(p part) bool { return p.random && p.call == nil && !date.MatchString(p.text) })
	}
	slots := sets.New[string]()
	for _, c := range t.recorder.made {
		if c.Function == nowFunction && (t.others == nil || !slices.ContainsFunc(t.landsIn[c], makesPassword)) {
			slots.Insert(c.slot)
		}
	}
	return slots
}
