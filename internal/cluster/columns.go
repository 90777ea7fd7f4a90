package cluster

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ReportsReadiness reports whether the kind of an existing object has a status subresource and a Ready printer column.
// Few users may read CRDs, so it gets the columns by reading the object as a Table. The answer is cached for the kind
// until the next discovery.
func (c *Client) ReportsReadiness(ctx context.Context, ref Ref) (bool, error) {
	kinds, err := c.Kinds(ctx)
	if err != nil || !kinds.hasStatus.Has(ref.Kind) {
		return false, err
	}
	read, _ := kinds.readyColumns.LoadOrStore(ref.Kind, sync.OnceValues(func() (bool, error) { return c.hasReadyColumn(ctx, ref) }))
	found, err := read.(func() (bool, error))()
	if err != nil && ctx.Err() != nil {
		kinds.readyColumns.Delete(ref.Kind)
	}
	return found, err
}

func (c *Client) hasReadyColumn(ctx context.Context, ref Ref) (bool, error) {
	request, err := c.request(ctx, http.MethodGet, ref)
	if err != nil {
		return false, err
	}
	request.SetHeader("Accept", "application/json;as=Table;g=meta.k8s.io;v=v1,application/json").Param("includeObject", string(metav1.IncludeNone))
	var table metav1.Table
	err = c.do(ctx, ref, request, nil, func(body io.Reader) error { return json.NewDecoder(body).Decode(&table) })
	return slices.ContainsFunc(table.ColumnDefinitions, func(column metav1.TableColumnDefinition) bool {
		return strings.EqualFold(column.Name, "Ready")
	}), err
}
