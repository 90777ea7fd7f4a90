package preflight

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/component-helpers/auth/rbac/validation"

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
	return r.lacksAny(ctx, content.Rules, request.namespace)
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

func (r *reviewer) lacksAny(ctx context.Context, rules []rbacv1.PolicyRule, namespace string) (bool, error) {
	for _, rule := range rules {
		for _, single := range validation.BreakdownRule(rule) {
			if allowed, err := r.allows(ctx, granted(single, namespace)); !allowed {
				return true, err
			}
		}
	}
	return false, nil
}

// granted takes a rule with one verb, for one path or for one resource with at most one name.
func granted(rule rbacv1.PolicyRule, namespace string) access {
	if len(rule.NonResourceURLs) > 0 {
		return access{verb: rule.Verbs[0], path: rule.NonResourceURLs[0]}
	}
	request := access{verb: rule.Verbs[0], group: rule.APIGroups[0], namespace: namespace, name: cmp.Or(rule.ResourceNames...)}
	request.resource, request.subresource, _ = strings.Cut(rule.Resources[0], "/")
	return request
}
