package preflight

import (
	"context"
	"fmt"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// escalates reports whether the server would refuse a request that writes a
// role or a binding, because it grants more than the user holds.
func (r *reviewer) escalates(ctx context.Context, o *resources.Object, request access) (bool, error) {
	if request.group != rbacv1.GroupName {
		return false, nil
	}
	binding := strings.HasSuffix(o.GetKind(), "Binding")
	kind := manifest.String(o.Object, "roleRef", "kind")
	request.verb = "escalate"
	if binding {
		request.verb, request.resource, request.name = "bind", strings.ToLower(kind)+"s", manifest.String(o.Object, "roleRef", "name")
	}
	if allowed, err := r.allows(ctx, request); allowed || err != nil {
		return false, err
	}
	role := o
	if binding {
		var err error
		if role, err = r.boundRole(ctx, kind, request); role == nil {
			return true, err
		}
	}
	var content rbacv1.ClusterRole
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(role.Object, &content); err != nil {
		return false, fmt.Errorf("reading the role's rules: %w", err)
	}
	if content.AggregationRule != nil && !binding {
		// An aggregated ClusterRole can collect any rule, so the server requires its author to have every permission.
		all := []string{"*"}
		content.Rules = []rbacv1.PolicyRule{{Verbs: all, APIGroups: all, Resources: all, NonResourceURLs: all}}
	}
	return r.lacksAny(ctx, granted(content.Rules, request.namespace))
}

// boundRole returns a role as it will be after the deploy, or nil if it cannot be known.
func (r *reviewer) boundRole(ctx context.Context, kind string, bind access) (*resources.Object, error) {
	key := resources.Key{Group: rbacv1.GroupName, Kind: kind, Name: bind.name}
	if kind == "Role" {
		key.Namespace = bind.namespace
	}
	if role := r.desired[key]; role != nil {
		return role, nil
	}
	role, err := r.client.Get(ctx, cluster.Ref{Kind: rbacv1.SchemeGroupVersion.WithKind(kind), Namespace: key.Namespace, Name: key.Name})
	if cluster.IsDenied(err) {
		return nil, nil
	}
	return role, err
}

func (r *reviewer) lacksAny(ctx context.Context, requests []access) (bool, error) {
	for _, request := range requests {
		if allowed, err := r.allows(ctx, request); !allowed {
			return true, err
		}
	}
	return false, nil
}

// granted spells out rules as single permissions.
func granted(rules []rbacv1.PolicyRule, namespace string) []access {
	var all []access
	for _, rule := range rules {
		for _, verb := range rule.Verbs {
			for _, target := range targets(rule, namespace) {
				target.verb = verb
				all = append(all, target)
			}
		}
	}
	return all
}

func targets(rule rbacv1.PolicyRule, namespace string) []access {
	var all []access
	for _, path := range rule.NonResourceURLs {
		all = append(all, access{path: path})
	}
	names := rule.ResourceNames
	if len(names) == 0 {
		names = []string{""}
	}
	for _, group := range rule.APIGroups {
		for _, resource := range rule.Resources {
			resource, subresource, _ := strings.Cut(resource, "/")
			for _, name := range names {
				all = append(all, access{group: group, resource: resource, subresource: subresource, namespace: namespace, name: name})
			}
		}
	}
	return all
}
