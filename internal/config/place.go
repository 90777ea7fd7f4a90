package config

import (
	"fmt"
	"strconv"

	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/resources"
)

// findings collects what is wrong with the Config documents of one input.
type findings struct {
	errs []error
	warn func(error)
}

// place is a field of a Config document. Built-in rules have the zero place.
type place struct {
	*findings
	doc *resources.Object
	// holder is the ConfigMap that the document came in, if any.
	holder *resources.Object
	path   string
}

func (p place) field(name string) place {
	p.path += "." + name
	return p
}

func (p place) item(index int) place {
	p.path += "[" + strconv.Itoa(index) + "]"
	return p
}

// String gives the file, the line and the field.
func (p place) String() string {
	text := "Config " + p.path
	if source := p.doc.At(p.path).Source; source.File != "" {
		text = source.String() + ": " + text
	}
	if p.holder != nil {
		text = p.holder.Errorf("%s", text).Error()
	}
	return text
}

func (p place) errorf(format string, args ...any) {
	p.errs = append(p.errs, fmt.Errorf("%s: %w", p, fmt.Errorf(format, args...)))
}

func (p place) warnf(format string, args ...any) {
	if p.warn != nil {
		p.warn(fmt.Errorf("%s: %w", p, fmt.Errorf(format, args...)))
	}
}

// unknown reports an unknown field: an error in deployer's Config, and a warning in kapp's, since kapp ignores it.
func (p place) unknown() {
	if p.doc.GetAPIVersion() == names.OwnConfigVersion {
		p.errorf("unknown field")
	} else {
		p.warnf("unknown field")
	}
}
