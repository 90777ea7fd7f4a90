package testcluster

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"k8s.io/client-go/discovery"
)

const markerPath = "/version?audit-marker="

// Record runs action and returns the requests that this cluster's user made
// meanwhile, as the audit log tells them. To keep other tests' requests out,
// call it on a cluster from As.
func (c *Cluster) Record(ctx context.Context, action func()) (Requests, error) {
	log, err := os.Open(c.AuditLog)
	if err != nil {
		return nil, fmt.Errorf("opening the audit log: %w", err)
	}
	defer log.Close()
	if _, err := log.Seek(0, io.SeekEnd); err != nil {
		return nil, err
	}
	start := time.Now()
	action()

	text, err := c.readSettled(ctx, log)
	if err != nil {
		return nil, err
	}
	return parseRequests(text, c.user, start)
}

// readSettled reads the rest of the log. A line lands just after its response,
// so it waits for the line of a later request, and then a moment more.
func (c *Cluster) readSettled(ctx context.Context, log io.Reader) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	marker := rand.Text()
	if err := discovery.NewDiscoveryClientForConfigOrDie(c.admin).RESTClient().Get().RequestURI(markerPath + marker).Do(ctx).Error(); err != nil {
		return nil, err
	}
	var text bytes.Buffer
	for settled := false; !settled; {
		if ctx.Err() != nil {
			return nil, errors.New(c.AuditLog + " does not show this cluster's requests")
		}
		settled = bytes.Contains(text.Bytes(), []byte(marker))
		time.Sleep(20 * time.Millisecond)
		if _, err := text.ReadFrom(log); err != nil {
			return nil, err
		}
	}
	return text.Bytes(), nil
}

type auditEvent struct {
	AuditID                  string
	Verb                     string
	RequestURI               string
	ImpersonatedUser         struct{ Username string }
	ObjectRef                struct{ Resource, Subresource, Namespace, Name string }
	ResponseStatus           struct{ Code int }
	RequestReceivedTimestamp time.Time
}

func parseRequests(text []byte, user string, start time.Time) (Requests, error) {
	var requests Requests
	seen := map[string]bool{} // a watch is logged when it starts and when it ends
	for line := range bytes.Lines(text) {
		// The first and the last line may have been caught half written.
		whole := bytes.HasPrefix(line, []byte(`{"kind":"Event"`)) && bytes.HasSuffix(line, []byte("\n"))
		if !whole || !bytes.Contains(line, []byte(user)) {
			continue
		}
		var event auditEvent
		if err := json.Unmarshal(line, &event); err != nil {
			return nil, fmt.Errorf("reading the audit log: %w", err)
		}
		if event.ImpersonatedUser.Username != user || event.RequestReceivedTimestamp.Before(start) ||
			seen[event.AuditID] || strings.HasPrefix(event.RequestURI, markerPath) {
			continue
		}
		seen[event.AuditID] = true
		ref := event.ObjectRef
		requests = append(requests, Request{
			Verb: event.Verb, URI: event.RequestURI, Status: event.ResponseStatus.Code,
			Resource: ref.Resource, Subresource: ref.Subresource, Namespace: ref.Namespace, Name: ref.Name,
		})
	}
	return requests, nil
}
