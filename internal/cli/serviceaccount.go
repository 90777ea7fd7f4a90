package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/ui"
	"github.com/deployer/deployer/pkg/resources"
)

func (s *session) serviceAccountCommand() *cobra.Command {
	list := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls", "l"},
		Short:   "List an app's ServiceAccounts with their bindings and roles",
		Example: s.examples("service-account list -a web"),
	}
	s.addAppFlags(list)
	s.addOutputFlag(list)

	list.RunE = s.run(func(ctx context.Context) error {
		members, err := s.members(ctx, s.newPlanFlags(), true)
		if err != nil {
			return err
		}
		return s.ui.Grants("Service accounts in app '"+s.app.name+"'", grants(objectsOf(members)))
	})
	return parent(&cobra.Command{
		Use:     "service-account",
		Aliases: []string{"sa", "service-accounts", "serviceaccount", "serviceaccounts", "serviceccounts"},
		Short:   "Look at an app's ServiceAccounts",
	}, list)
}

// grants joins each ServiceAccount with the bindings that name it.
func grants(objects []*resources.Object) []ui.Grant {
	bindings := map[resources.Key][]*resources.Object{}
	for _, o := range objects {
		if manifest.Kind(o).Group != manifest.RBACGroup {
			continue
		}
		for _, subject := range manifest.Maps(o.Object, "subjects") {
			key := resources.Key{
				Namespace: cmp.Or(manifest.String(subject, "namespace"), o.GetNamespace()),
				Kind:      manifest.String(subject, "kind"), Name: manifest.String(subject, "name"),
			}
			bindings[key] = append(bindings[key], o)
		}
	}
	var rows []ui.Grant
	for _, o := range objects {
		key := o.Key()
		if key.GroupKind() != manifest.ServiceAccount {
			continue
		}
		if len(bindings[key]) == 0 {
			rows = append(rows, ui.Grant{Namespace: key.Namespace, Name: key.Name})
		}
		for _, binding := range bindings[key] {
			rows = append(rows, ui.Grant{
				Namespace: key.Namespace, Name: key.Name, BindingNamespace: binding.GetNamespace(), Binding: binding.GetName(),
				Role: manifest.String(binding.Object, "roleRef", "name"),
			})
		}
	}
	return rows
}
