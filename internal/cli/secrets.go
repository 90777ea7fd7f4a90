package cli

import (
	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/inspect/logs"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// secrets hides decrypted and random values in what a command itself reads from the cluster, such as logs.
type secrets struct {
	// apps are alone or in a project. Each is added before any goroutine reads its logs or events.
	apps []interface{ Redact(string) string }
	// decrypted is for the commands that read files without an app.
	decrypted []redact.Value
}

func (s *secrets) text(text string) string {
	for _, a := range s.apps {
		text = a.Redact(text)
	}
	return redact.New(s.decrypted).Text(text)
}

func (s *secrets) line(line logs.Line) logs.Line {
	line.Text = s.text(line.Text)
	return line
}

// fileMasker returns a masker for objects read from files. It hides what their Config names and the values that SOPS decrypted.
func (s *session) fileMasker(objects []*resources.Object) (*diff.Masker, error) {
	cfg, _, err := config.Extract(objects, s.warn)
	if err != nil {
		return nil, err
	}
	return diff.NewMasker((*diff.Config)(cfg.WithSecretValues(redact.New(s.secrets.decrypted)))), nil
}
