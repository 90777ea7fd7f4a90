package cluster

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"fmt"
	"io"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/deployer/deployer/internal/cache"
	"github.com/deployer/deployer/internal/manifest/digest"
)

const (
	listCache = cache.Folder("lists")
	// minCachedBytes is the size from which a list takes longer than a further request for its metadata.
	minCachedBytes = 256 << 10
	// maxCacheAge clears out the lists of apps and clusters that are gone.
	maxCacheAge = 30 * 24 * time.Hour
)

// cachedPage is page for a list that is large and seldom changes. The last answer is kept on disk, and stands for
// the next one if a list of the metadata shows the same objects at the same resourceVersions.
func (c *Client) cachedPage(ctx context.Context, query Query, options metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	name := fmt.Sprintf("%x", digest.Of(c.host, query.Kind.String(), query.Namespace, query.Labels, query.Fields))
	if sealed := listCache.Read(name); sealed != nil {
		metadataOnly := query
		metadataOnly.MetadataOnly = true
		current, err := c.page(ctx, metadataOnly, options, decodeList)
		if err != nil {
			return nil, err
		}
		if page := unseal(sealed, current); page != nil {
			return page, nil
		}
	}
	var body bytes.Buffer
	page, err := c.page(ctx, query, options, func(answer io.Reader) (*unstructured.UnstructuredList, error) {
		body.Reset() // an earlier attempt may have failed halfway
		return decodeList(io.TeeReader(answer, &body))
	})
	if err == nil && page.GetContinue() == "" && body.Len() >= minCachedBytes {
		listCache.RemoveOlder(maxCacheAge)
		listCache.Write(name, cipherFor(page).Seal(nil, nil, body.Bytes(), nil))
	}
	return page, err
}

// unseal returns the cached list, or nil if it is damaged or is not of the current objects.
func unseal(sealed []byte, current *unstructured.UnstructuredList) *unstructured.UnstructuredList {
	body, err := cipherFor(current).Open(nil, nil, sealed, nil)
	if err != nil || current.GetContinue() != "" {
		return nil
	}
	page, err := decodeList(bytes.NewReader(body))
	if err != nil {
		return nil
	}
	page.SetResourceVersion(current.GetResourceVersion()) // a watch cannot start from an old one
	return page
}

// cipherFor makes a key of the objects' UIDs and resourceVersions. So a file opens only while all of them are
// unchanged, and is of no use to somebody who cannot list them, in case one holds a secret.
func cipherFor(list *unstructured.UnstructuredList) cipher.AEAD {
	key := sha256.New()
	for _, item := range list.Items {
		fmt.Fprintln(key, item.GetUID(), item.GetResourceVersion())
	}
	block, _ := aes.NewCipher(key.Sum(nil)) // neither fails for a key of this size
	gcm, _ := cipher.NewGCMWithRandomNonce(block)
	return gcm
}
