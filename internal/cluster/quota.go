package cluster

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// ErrRoomCanBeMade marks a dry run that a ResourceQuota refused, where the real write will succeed because the apply
// first deletes some of the app's own stored state, such as old revisions.
var ErrRoomCanBeMade = errors.New("the app's bookkeeping can make room")

// Interceptor is called in place of a request. It may call send more than once.
type Interceptor func(ctx context.Context, ref Ref, send func() error) error

// Intercepted returns a client whose gets, lists and writes go through intercept.
func (c *Client) Intercepted(intercept Interceptor) *Client {
	intercepted := *c
	intercepted.intercept = intercept
	return &intercepted
}

// The server gives these figures only in its message.
var exceededQuota = regexp.MustCompile(`exceeded quota: (\S+), requested: (\S+), used: (\S+), limited: (\S+)`)

// IsOverQuota reports whether a ResourceQuota refused a write.
func IsOverQuota(err error) bool { return exceededQuota.MatchString(Status(err).Message) }

// QuotaExcess returns the ResourceQuota that refused an object, and how many objects of its
// kind must go for it to fit. That is 0 for any other error.
func QuotaExcess(err error) (quota string, excess int) {
	match := exceededQuota.FindStringSubmatch(Status(err).Message)
	if match == nil {
		return "", 0
	}
	requested, used, limited := amounts(match[2]), amounts(match[3]), amounts(match[4])
	for name := range requested {
		excess = max(excess, requested[name]+used[name]-limited[name])
	}
	return match[1], excess
}

// amounts parses a list such as "count/secrets=1,secrets=1k".
func amounts(list string) map[string]int {
	parsed := map[string]int{}
	for item := range strings.SplitSeq(list, ",") {
		name, text, _ := strings.Cut(item, "=")
		if amount, err := resource.ParseQuantity(text); err == nil {
			parsed[name] = int(amount.Value())
		}
	}
	return parsed
}
