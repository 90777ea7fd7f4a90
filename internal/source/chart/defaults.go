package chart

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/internal/source/sops"
)

const defaultsFile = "values.yaml"

// withDecryptedDefaults returns the chart with its own values.yaml decrypted. That is done only for
// a folder, since an encrypted file tells sops which key servers to call and a package may be anybody's.
func (c *loadedChart) withDecryptedDefaults(ctx context.Context) (*loadedChart, []redact.Value, error) {
	i := slices.IndexFunc(c.Raw, func(f *common.File) bool { return f.Name == defaultsFile })
	if i < 0 || !sops.IsEncrypted(c.Raw[i].Data) {
		return c, nil, nil
	}
	decrypted := *c
	if c.folder == "" {
		decrypted.warnings = append(slices.Clone(c.warnings),
			fmt.Sprintf("the %s in the package of chart %s is encrypted with SOPS, and stays so; give it with --values", defaultsFile, c.Name()))
		return &decrypted, nil, nil
	}
	var decrypter sops.Decrypter
	text, err := decrypter.ChartValues(ctx, c.Raw[i].Data)
	if err == nil {
		decrypted.Chart = copyChart(c.Chart)
		decrypted.Values, err = loader.LoadValues(bytes.NewReader(text))
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", filepath.Join(c.folder, defaultsFile), err)
	}
	return &decrypted, decrypter.Values(), err
}
