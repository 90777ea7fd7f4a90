package testcluster

import (
	"crypto/rand"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd/api"
)

// Proxy returns the cluster as seen through a proxy on loopback, and a function
// that stops the proxy. Each request goes to handle, which may pass it on to the
// server. The kubeconfig is written into dir.
func (c *Cluster) Proxy(dir string, handle func(w http.ResponseWriter, r *http.Request, server http.Handler)) (*Cluster, func(), error) {
	target, _, err := rest.DefaultServerUrlFor(c.Config)
	if err != nil {
		return nil, nil, err
	}
	transport, err := rest.TransportFor(c.Config)
	if err != nil {
		return nil, nil, err
	}
	server := &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport: transport,
		ErrorLog:  log.New(io.Discard, "", 0),
	}

	// The proxy lends the user's credentials, so it asks for a token of its own.
	token := rand.Text()
	proxy, certificate := ServeTLS(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		r.Header.Del("Authorization")
		handle(w, r, server)
	})
	stop := func() {
		proxy.CloseClientConnections()
		proxy.Close()
	}

	raw := c.raw.DeepCopy()
	current := raw.Contexts[raw.CurrentContext]
	raw.Clusters[current.Cluster] = &api.Cluster{Server: proxy.URL, CertificateAuthorityData: certificate}
	raw.AuthInfos[current.AuthInfo] = &api.AuthInfo{Token: token}
	proxied, err := c.derive(dir, raw, c.user)
	if err != nil {
		stop()
		return nil, nil, err
	}
	return proxied, stop, nil
}

// ServeTLS starts a server on loopback and returns it with its self-signed
// certificate in PEM form.
func ServeTLS(handler http.HandlerFunc) (*httptest.Server, []byte) {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // killed clients break off handshakes
	server.StartTLS()
	return server, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
}
