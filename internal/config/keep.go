package config

import (
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// keptInCode tells the reader of BuiltinYAML what keepFilledIn does.
const keptInCode = `# After the rebase rules below, and before yours, deployer also keeps these live
# values where the manifest has none. Paths cannot express their conditions.
# - Every kind: finalizers and ownerReferences, joined with the manifest's.
# - Service: clusterIP, clusterIPs, ipFamilies, ipFamilyPolicy, node ports and
#   healthCheckNodePort, while the new type has them.
# - ServiceAccount: generated token and dockercfg secrets.
# - Secret of type kubernetes.io/service-account-token: what the token controller wrote.
# - PersistentVolume: claimRef.
# - Webhook configurations, APIService, CustomResourceDefinition: caBundle.
`

// keepFilledIn keeps the live values that the API server and controllers filled in, where a rebase rule's path
// cannot express the condition.
func keepFilledIn(kind schema.GroupKind, result, desired, live map[string]any) {
	keepBoth("finalizers", result, desired, reflect.DeepEqual)
	keepBoth("ownerReferences", result, desired, sameOwner)
	switch kind {
	case manifest.Service:
		keepAllocations(manifest.Map(result, "spec"), manifest.Map(live, "spec"))
	case manifest.ServiceAccount:
		keepGeneratedSecret(result, live, "secrets", "-token-")
		keepGeneratedSecret(result, live, "secrets", "-dockercfg-")
		keepGeneratedSecret(result, live, "imagePullSecrets", "-dockercfg-")
	case manifest.Secret:
		keepToken(result, live)
	case manifest.PersistentVolume:
		keepClaimRef(manifest.Map(result, "spec"), manifest.Map(live, "spec"))
	case manifest.APIService:
		if spec := manifest.Map(result, "spec"); spec["service"] != nil && spec["insecureSkipTLSVerify"] != true {
			keepBundle(result, live, "spec")
		}
	case manifest.CRD:
		keepBundle(result, live, "spec", "conversion", "webhook", "clientConfig")
		keepBundle(result, live, "spec", "conversion", "webhookClientConfig")
	case schema.GroupKind{Group: manifest.AdmissionGroup, Kind: "MutatingWebhookConfiguration"},
		schema.GroupKind{Group: manifest.AdmissionGroup, Kind: "ValidatingWebhookConfiguration"}:
		keepWebhookBundles(result, live)
	}
}

// keep copies live values to the keys that a map leaves unset.
func keep(to, live map[string]any, keys ...string) {
	for _, key := range keys {
		if to != nil && unset(to[key]) && !unset(live[key]) {
			to[key] = runtime.DeepCopyJSONValue(live[key])
		}
	}
}

// unset reports whether a value is empty, which the API server treats as not specified.
func unset(value any) bool {
	list, isList := value.([]any)
	return value == nil || value == "" || value == int64(0) || isList && len(list) == 0
}

// keepBoth merges the manifest's items into a list in the result's metadata. The built-in rebase rules have already
// copied the live object's list there.
func keepBoth(key string, result, desired map[string]any, same func(a, b any) bool) {
	wanted, _ := manifest.Map(desired, "metadata")[key].([]any)
	metadata := manifest.Map(result, "metadata")
	for _, item := range wanted {
		item = runtime.DeepCopyJSONValue(item)
		list, _ := metadata[key].([]any)
		if i := slices.IndexFunc(list, func(held any) bool { return same(held, item) }); i >= 0 {
			list[i] = item
		} else {
			metadata[key] = append(list, item)
		}
	}
}

func sameOwner(a, b any) bool {
	first, _ := a.(map[string]any)
	second, _ := b.(map[string]any)
	return sameText(first, second, "uid")
}

// sameText reports whether two objects have the same string at a path.
func sameText(a, b map[string]any, path ...string) bool {
	return manifest.String(a, path...) == manifest.String(b, path...)
}

// keepGeneratedSecret keeps the last reference to a secret that was generated for the account.
func keepGeneratedSecret(account, live map[string]any, key, infix string) {
	prefix := manifest.String(account, "metadata", "name") + infix
	for _, ref := range slices.Backward(manifest.Maps(live, key)) {
		if !strings.HasPrefix(manifest.String(ref, "name"), prefix) {
			continue
		}
		if withSameName(manifest.Maps(account, key), ref) == nil {
			list, _ := account[key].([]any)
			account[key] = append(list, runtime.DeepCopyJSON(ref))
		}
		return
	}
}

// withSameName returns the item that has the same name as another, or nil.
func withSameName(items []map[string]any, other map[string]any) map[string]any {
	for _, item := range items {
		if sameText(item, other, "name") {
			return item
		}
	}
	return nil
}

// keepToken keeps an issued token, unless the Secret now names another account.
func keepToken(secret, live map[string]any) {
	if secret["type"] != "kubernetes.io/service-account-token" ||
		!sameText(secret, live, "metadata", "annotations", "kubernetes.io/service-account.name") {
		return
	}
	issued := newElseLive(nil, keysUnder("data", "token", "ca.crt", "namespace"),
		keysUnder(annotations, "kubernetes.io/service-account.uid"),
		keysUnder(labels, "kubernetes.io/legacy-token-last-used", "kubernetes.io/legacy-token-invalid-since"))
	result := resources.New(secret)
	issued.edit(result, result.Clone(), resources.New(live))
}

// keepClaimRef keeps a volume bound. A manifest that reserves it for a claim names
// that claim without the uid that binding adds.
func keepClaimRef(spec, live map[string]any) {
	keep(spec, live, "claimRef")
	if sameText(spec, live, "claimRef", "namespace") && sameText(spec, live, "claimRef", "name") {
		keep(manifest.Map(spec, "claimRef"), manifest.Map(live, "claimRef"), "apiVersion", "kind", "uid", "resourceVersion")
	}
}

func keepWebhookBundles(result, live map[string]any) {
	liveHooks := manifest.Maps(live, "webhooks")
	for _, hook := range manifest.Maps(result, "webhooks") {
		keepBundle(hook, withSameName(liveHooks, hook), "clientConfig")
	}
}

// keepBundle keeps an injected caBundle while the map that holds it exists.
func keepBundle(result, live map[string]any, path ...string) {
	config, injected := manifest.Map(result, path...), manifest.Map(live, path...)
	if config["caBundle"] == manifest.PlaceholderBundle && !unset(injected["caBundle"]) {
		delete(config, "caBundle")
	}
	keep(config, injected, "caBundle")
}
