package render

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"

	"helm.sh/helm/v4/pkg/chart/common"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/internal/sops"
	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/resources"
)

const defaultsFile = "values.yaml"

// encryptedDefaults returns a chart's values.yaml if SOPS has encrypted it.
func encryptedDefaults(c *helmchart.Chart) []byte {
	i := slices.IndexFunc(c.Raw, func(f *common.File) bool { return f.Name == defaultsFile })
	if i < 0 || !sops.IsEncrypted(c.Raw[i].Data) {
		return nil
	}
	return c.Raw[i].Data
}

// WithDecryptedDefaults returns the chart with its values.yaml and those of its subcharts decrypted. That is done only
// for files in a folder, since an encrypted file tells sops which key servers to call and a package may be anybody's.
func (c *Chart) WithDecryptedDefaults(ctx context.Context) (*Chart, []redact.Value, error) {
	encrypted := false
	eachChart(c.Chart, func(one *helmchart.Chart) { encrypted = encrypted || encryptedDefaults(one) != nil })
	if !encrypted {
		return c, nil, nil
	}
	var decrypter sops.Decrypter
	var errs []error
	decrypted := *c
	decrypted.Chart = copyChart(c.Chart)
	eachChart(decrypted.Chart, func(one *helmchart.Chart) {
		file := encryptedDefaults(one)
		if file == nil {
			return
		}
		i := slices.IndexFunc(c.Raw, func(f *common.File) bool { return path.Base(f.Name) == defaultsFile && bytes.Equal(f.Data, file) })
		if i < 0 || c.folder == "" {
			// Without this section check refuses each encrypted value that the user does not replace.
			delete(one.Values, "sops")
			return
		}
		text, err := decrypter.ChartValues(ctx, file)
		if err == nil {
			one.Values, err = loader.LoadValues(bytes.NewReader(text))
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", filepath.Join(c.folder, c.Raw[i].Name), err))
		}
	})
	return &decrypted, decrypter.Values(), errors.Join(errs...)
}

// checkFiles refuses objects into which a template has copied an encrypted file of the chart. Such files are not
// decrypted, since a chart's folder often holds those of other environments, whose keys the user lacks.
func (r *renderer) checkFiles(objects []*resources.Object) (err error) {
	eachChart(r.chart, func(c *helmchart.Chart) {
		for _, file := range c.Files {
			if err != nil || !bytes.Contains(file.Data, []byte(redact.CipherPrefix)) {
				continue
			}
			mac := redact.New([]redact.Value{{Text: redact.MAC(string(file.Data))}})
			if i := slices.IndexFunc(objects, func(o *resources.Object) bool { return !redact.IsForOperator(o.GetKind()) && mac.Finds(o) }); i >= 0 {
				err = objects[i].Errorf("it holds the file %s of chart %s, which is encrypted with SOPS; give that to the template with %s, which decrypts it",
					file.Name, c.Name(), option.SetFile)
			}
		}
	})
	return err
}
