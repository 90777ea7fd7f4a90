package cluster

import (
	"context"
	"fmt"
	"path"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/client-go/openapi"
)

type schemaCache struct {
	sync.Mutex
	types map[schema.GroupVersion]managedfields.TypeConverter
}

// Types downloads the OpenAPI schema of one group version, once.
func (c *Client) Types(ctx context.Context, gv schema.GroupVersion) (managedfields.TypeConverter, error) {
	c.schemas.Lock()
	defer c.schemas.Unlock()
	if types, found := c.schemas.types[gv]; found {
		return types, nil
	}
	var types managedfields.TypeConverter
	err := c.retry(ctx, &call{}, func(ctx context.Context) error {
		paths, err := c.discovery.OpenAPIV3WithContext(ctx).PathsWithContext(ctx)
		if err != nil {
			return err
		}
		document, found := paths[path.Join(apiRoot(gv.Group), gv.Group, gv.Version)]
		if !found {
			return ErrUnknownKind
		}
		types, err = openapi.NewTypeConverter(oneDocument{ctx, document}, false)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("reading the schema of %s: %w", gv, err)
	}
	if c.schemas.types == nil {
		c.schemas.types = map[schema.GroupVersion]managedfields.TypeConverter{}
	}
	c.schemas.types[gv] = types
	return types, nil
}

// ForgetSchemas makes Types download each schema again.
func (c *Client) ForgetSchemas() {
	c.schemas.Lock()
	defer c.schemas.Unlock()
	c.schemas.types = nil
}

// oneDocument is an OpenAPI client with a single group version, since NewTypeConverter downloads every
// schema that its client lists.
type oneDocument struct {
	ctx context.Context
	openapi.GroupVersionWithContext
}

func (d oneDocument) Paths() (map[string]openapi.GroupVersion, error) {
	return map[string]openapi.GroupVersion{"": d}, nil
}

func (d oneDocument) Schema(contentType string) ([]byte, error) {
	return d.SchemaWithContext(d.ctx, contentType)
}
