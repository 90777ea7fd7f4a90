package render

import (
	"reflect"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/redact"
)

// lengths is the function len for a render with other secrets. Those are as long as the real ones, so
// only a render in which len gives more for them shows what a chart makes of a secret's length.
type lengths struct {
	texts    sets.Set[string]
	redactor *redact.Redactor
	// extra is added to the length of a text that holds a secret. asked means that a template has measured one.
	extra int
	asked bool
}

func newLengths(secrets []redact.Value, vary func(any) any) *lengths {
	texts, varied := sets.New[string](), make([]redact.Value, len(secrets))
	for i, secret := range secrets {
		varied[i].Text = vary(secret.Text).(string)
		texts.Insert(varied[i].Text)
	}
	return &lengths{texts: texts, redactor: redact.New(varied)}
}

// of panics for an item without a length, which text/template turns into the call's error.
func (l *lengths) of(item any) int {
	if text, _ := item.(string); text != "" && (l.texts.Has(text) || l.redactor.Text(text) != text) {
		l.asked = true
		return len(text) + l.extra
	}
	return reflect.Indirect(reflect.ValueOf(item)).Len()
}
