package inspect

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// events are those of one object, the newest first.
type events []*corev1.Event

// readEvents returns events by the UID of their object, so that those of an earlier object with the same name are not mixed in.
func readEvents(ctx context.Context, c *cluster.Client, objects []*resources.Object) map[types.UID]events {
	queries := sets.New[cluster.Query]()
	for _, o := range objects {
		query := queryFor(event, cmp.Or(o.GetNamespace(), corev1.NamespaceDefault))
		query.Fields = "type=Warning"
		queries.Insert(query)
		if manifest.Kind(o) == manifest.PersistentVolumeClaim {
			// The events that say what a PersistentVolumeClaim waits for have the type Normal.
			query.Fields = "type=Normal,involvedObject.kind=PersistentVolumeClaim"
			queries.Insert(query)
		}
	}
	listed, _ := listAll(ctx, c, queries.UnsortedList()...)
	byUID := map[types.UID]events{}
	for _, o := range listed {
		e := manifest.As[corev1.Event](o.Object)
		byUID[e.InvolvedObject.UID] = append(byUID[e.InvolvedObject.UID], e)
	}
	for _, list := range byUID {
		slices.SortStableFunc(list, func(a, b *corev1.Event) int { return lastSeen(b).Compare(lastSeen(a)) })
	}
	return byUID
}

// lastSeen returns when an event last occurred. The core and events.k8s.io APIs keep that in different fields.
func lastSeen(e *corev1.Event) time.Time {
	if e.Series != nil {
		return e.Series.LastObservedTime.Time
	}
	return cmp.Or(e.LastTimestamp.Time, e.EventTime.Time, e.CreationTimestamp.Time)
}

func (es events) where(keep func(*corev1.Event) bool) events {
	return slices.DeleteFunc(slices.Clone(es), func(e *corev1.Event) bool { return !keep(e) })
}

func (es events) since(start time.Time) events {
	return es.where(func(e *corev1.Event) bool { return !lastSeen(e).Before(start) })
}

// about keeps the events with this reason that concern one container.
func (es events) about(container, reason string) events {
	return es.where(func(e *corev1.Event) bool {
		return e.Reason == reason && strings.HasSuffix(e.InvolvedObject.FieldPath, "{"+container+"}")
	})
}

// newest returns the message of the latest Warning event, or else of the latest event.
func (es events) newest() string {
	warnings := es.where(func(e *corev1.Event) bool { return e.Type == corev1.EventTypeWarning })
	if all := slices.Concat(warnings, es); len(all) > 0 {
		return strings.TrimSpace(all[0].Message)
	}
	return ""
}

// withEvents adds the newest event of each reason that the causes lack.
func withEvents(causes []cause, o *resources.Object, events events) []cause {
	for _, e := range events {
		if !slices.ContainsFunc(causes, func(c cause) bool { return c.reason == e.Reason }) {
			causes = append(causes, cause{object: o, reason: e.Reason, message: e.Message})
		}
	}
	return causes
}
