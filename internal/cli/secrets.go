package cli

import (
	"sync"

	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/inspect/logs"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// secrets hides decrypted and random values in what a command itself reads from the cluster, such as logs.
type secrets struct {
	mu   sync.Mutex
	apps []redactor
	// decrypted is for the commands that read files without an app.
	decrypted []redact.Value
}

// redactor is an app, alone or in a project.
type redactor interface{ Redact(string) string }

func (s *secrets) addApp(a redactor) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.apps = append(s.apps, a)
}

func (s *secrets) addDecrypted(values []redact.Value) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.decrypted = append(s.decrypted, values...)
}

func (s *secrets) text(text string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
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

func (s *session) maskChanges(changes []*diff.Change, objects []*resources.Object) error {
	masker, err := s.fileMasker(objects)
	for i := 0; i < len(changes) && err == nil; i++ {
		masker.Change(changes[i])
	}
	return err
}
