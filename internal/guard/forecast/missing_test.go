package forecast

import (
	"strings"
	"testing"
)

func TestMissing(t *testing.T) {
	const (
		noKey    = ` deployment/web: Secret "db" has no key "pasword"`
		noSecret = `warning deployment/web: Secret "db" does not exist`
	)
	key := func(ref string) string { return "env: [{name: P, valueFrom: {secretKeyRef: {name: db, " + ref + "}}}]" }
	secret := func(metadata string) string { return object("Secret", "db"+metadata, "stringData: {password: x}") }
	mounts := func(source string) string {
		return web("", "volumes: [{name: v, "+source+"}]", "volumeMounts: [{name: v, mountPath: /v}]")
	}
	hook := func(stage, pod, container string) string {
		return runs("Job", "setup, annotations: {stage: "+stage+"}", "", pod, container)
	}
	misspelt, right, db := web("", "", key("key: pasword")), web("", "", key("key: password")), secret("")
	writer := object("rbac.authorization.k8s.io/v1 Role", "writer", "rules: [{verbs: [patch], resources: [secrets]}]")
	database := func(class string) string {
		return runs("StatefulSet", "db", "volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: "+class+"}}]", "", "volumeMounts: [{name: data, mountPath: /d}]")
	}
	fast := object("storage.k8s.io/v1 StorageClass", "fast", "")
	check(t, []scenario{
		{name: "key is there", after: right + db},
		{name: "key of the app's Secret", after: misspelt + db, want: []string{"certain" + noKey + `; did you mean "password"?`}},
		{name: "key of another's Secret", after: misspelt, others: db, want: []string{"warning" + noKey}},
		{name: "optional key", after: web("", "", key("key: pasword, optional: true")) + db},
		{name: "item of a volume", after: mounts("projected: {sources: [{secret: {name: db, items: [{key: pasword}]}}]}") + db, want: []string{"certain" + noKey}},
		{name: "another manager writes to it", before: secret(", managedFields: [{manager: operator, fieldsV1: {'f:data': {'f:a': {}}}}]"), after: misspelt + db, want: []string{"warning" + noKey}},
		{name: "an annotation may ask for it", after: misspelt + secret(", annotations: {generator.example.com/keys: pasword}"), want: []string{"warning" + noKey}},
		{name: "a pod may write it", after: misspelt + db + writer, want: []string{"warning" + noKey}},
		{name: "an empty Secret", after: misspelt + object("Secret", "db", ""), want: []string{"warning" + noKey}},
		{name: "a token", after: misspelt + object("Secret", "db", "type: kubernetes.io/service-account-token")},
		{name: "beside a migration and a route", after: misspelt + db + hook("pre", "", "") + object("example.com/v1 HTTPRoute", "db", "spec: {backend: db}"), want: []string{"certain" + noKey}},
		{name: "a hook is told its name", after: misspelt + db + hook("pre", "", "args: [--secret=db]")},
		{name: "a hook may write it", after: misspelt + db + hook("pre", "", "") + writer},

		{name: "Secret", after: right, others: strings.Replace(db, "db", "dbs", 1), want: []string{noSecret + `; did you mean "dbs"?`}},
		{name: "Secret of a needed app", after: right, needed: db},
		{name: "Secret of an app that is not needed", after: right, beside: db, want: []string{noSecret}},
		{name: "Certificate", after: right + object("cert-manager.io/v1 Certificate", "tls", "spec: {secretName: db}")},
		{name: "ExternalSecret", after: right, needed: object("external-secrets.io/v1 ExternalSecret", "vault", "spec: {target: {name: db}}")},
		{name: "an operator's Secret", after: mounts("secret: {secretName: pg-app}") + object("example.com/v1 Cluster", "pg", "")},
		{name: "a hook may create it", after: right + hook("pre", "", "")},
		{name: "a misspelt name beside a hook", after: right + secret("s") + hook("pre", "", "") + writer, want: []string{noSecret + `; did you mean "dbs"?`}},
		{name: "a hook is told the near name", after: right + secret("s") + hook("pre", "", "args: [db]")},
		{name: "a Job without permissions", after: right + runs("Job", "migrate", "", "", ""), want: []string{noSecret}},
		{name: "a Job with permissions", after: right + runs("Job", "setup", "", "", "") + writer},
		{name: "that hook comes too late", after: right + hook("post", "", ""), want: []string{noSecret}},
		{name: "a hook needs what comes later", after: hook("pre", "", key("key: password")) + db, want: []string{`certain job/setup: Secret "db" does not exist when this hook runs`}},
		{name: "a later hook finds it", after: hook("post", "", key("key: password")) + db},
		{name: "not mounted", after: web("", "volumes: [{name: v, secret: {secretName: db}}]", "")},
		{name: "pull secret", after: web("", "imagePullSecrets: [{name: db}]", "")},
		{name: "made with the namespace", after: mounts("configMap: {name: kube-root-ca.crt}")},
		{name: "no permission", after: right, denied: []string{"Secret"}, skipped: "get Secret (no permission)"},

		{name: "account and classes", after: web("", "serviceAccountName: a, priorityClassName: p, runtimeClassName: r", ""), want: []string{
			`warning deployment/web: PriorityClass "p"`, `warning deployment/web: RuntimeClass "r"`, `warning deployment/web: ServiceAccount "a"`}},
		{name: "claim", after: mounts("persistentVolumeClaim: {claimName: data}"), want: []string{`warning deployment/web: PersistentVolumeClaim "data" does not exist`}},
		{name: "storage class", after: database("fast"), others: fast},
		{name: "misspelt storage class", after: database("fats"), others: fast, want: []string{`warning statefulset/db: StorageClass "fats" of claim "data" does not exist; did you mean "fast"?`}},
		{name: "class of a static volume", after: database("manual") + object("PersistentVolume", "disk", "spec: {storageClassName: manual}")},

		{name: "key is taken from an unchanged workload", before: right + db, after: right + object("Secret", "db", "stringData: {other: x}"),
			want: []string{`later deployment/web: its next pod will not start: after this plan, Secret "db" has no key "password"`}},
		{name: "its Secret is pruned", before: right + db, after: right, want: []string{`warning deployment/web: its next pod will not start: after this plan, Secret "db" does not exist`}},
		{name: "it lacked the key before", before: misspelt + db, after: misspelt + object("Secret", "db", "stringData: {other: x}")},
	})
}
