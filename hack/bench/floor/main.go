// Command floor sends a script of prepared requests and discards the answers:
// the least work that any deploy tool could do. It links no Kubernetes library.
package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/gob"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/deployer/deployer/hack/bench/script"
)

const concurrency = 32

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: floor SCRIPT")
	}
	if err := run(context.Background(), os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

type client struct {
	script.Script
	http http.Client
}

func run(ctx context.Context, path string) error {
	encoded, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var c client
	if err := gob.NewDecoder(bytes.NewReader(encoded)).Decode(&c.Script); err != nil {
		return err
	}
	authority, err := os.ReadFile(c.CAFile)
	if err != nil {
		return err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority)
	c.http.Transport = &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true, MaxConnsPerHost: 1, DisableCompression: true,
	}

	for _, phase := range c.Phases {
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(concurrency)
		for _, request := range phase {
			group.Go(func() error { return c.sendWhenServed(ctx, request) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
	return nil
}

// sendWhenServed repeats a request whose kind's CRD is not established yet.
func (c *client) sendWhenServed(ctx context.Context, request script.Request) (err error) {
	for range 200 {
		var status int
		if status, err = c.send(ctx, request); status != http.StatusNotFound {
			break
		}
		time.Sleep(50 * time.Millisecond)
	}
	return err
}

func (c *client) send(ctx context.Context, r script.Request) (int, error) {
	request, err := http.NewRequestWithContext(ctx, r.Method, c.Server+r.Path, bytes.NewReader(r.Body))
	if err != nil {
		return 0, err
	}
	request.Header.Set("Authorization", "Bearer "+c.Token)
	request.Header.Set("Content-Type", r.ContentType)
	response, err := c.http.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		reason, _ := io.ReadAll(response.Body)
		return response.StatusCode, fmt.Errorf("%s %s: %s", r.Method, r.Path, reason)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return response.StatusCode, err
}
