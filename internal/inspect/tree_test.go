package inspect

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/resources"
)

// sketch makes an object from its name and traits: "<owner", "^controller", "=association" and "deployed".
func sketch(text string) *resources.Object {
	words := strings.Fields(text)
	o := resources.New(map[string]any{"apiVersion": "v1", "kind": "Thing"})
	o.SetName(words[0])
	o.SetUID(types.UID(words[0]))
	for _, word := range words[1:] {
		switch word[0] {
		case '<', '^':
			o.SetOwnerReferences(append(o.GetOwnerReferences(), metav1.OwnerReference{UID: types.UID(word[1:]), Controller: new(word[0] == '^')}))
		case '=':
			o.SetLabels(map[string]string{names.AssociationLabel: word[1:]})
		default:
			manifest.SetAnnotation(o, names.Identity, manifest.Identity(o))
		}
	}
	return o
}

func TestTree(t *testing.T) {
	for name, c := range map[string]struct{ objects, want string }{
		"owners":                   {"pod <rs, z, rs <web, web, a", "a web .rs ..pod z"},
		"association":              {"endpoints =1, svc =1 deployed, other deployed, plain", "other plain svc .endpoints"},
		"owner before association": {"web =1 deployed, rs =1 <web, pod =1 <rs", "web .rs ..pod"},
		"versions are siblings":    {"v1 =1 deployed, v2 =1 deployed", "v1 v2"},
		"controller first":         {"a, b, c <a ^b", "a b .c"},
		"absent owner":             {"a <gone", "a"},
		"repeats":                  {"a, b <a, a, b <a", "a .b"},
		"own owner":                {"a <a", "a"},
		"cycle":                    {"a <b, b <a, c <a", "b .a ..c"},
	} {
		t.Run(name, func(t *testing.T) {
			var objects []*resources.Object
			for text := range strings.SplitSeq(c.objects, ",") {
				objects = append(objects, sketch(text))
			}
			var rows []string
			for _, node := range Tree(objects) {
				rows = append(rows, strings.Repeat(".", node.Depth)+node.Object.GetName())
			}
			assert.Equal(t, c.want, strings.Join(rows, " "))
		})
	}
}
