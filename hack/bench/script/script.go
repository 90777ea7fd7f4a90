// Package script is what the benchmark hands to its floor client, in gob form.
package script

// Script holds prepared requests and the way to their server.
type Script struct {
	Server, CAFile, Token string
	// Phases run one after the other; the requests of each run concurrently.
	Phases [][]Request
}

// Request is ready to send.
type Request struct {
	Method, Path, ContentType string
	Body                      []byte
}
