package e2e

import "net/http"

// NotFoundPage answers as a proxy does that has no route: with a 404 that is no Status.
func (c *Call) NotFoundPage() {
	c.answered = true
	http.NotFound(c.w, c.Request)
}

// CutBody sends the first half of the server's answer as if it were all. Not for watches.
func (c *Call) CutBody() {
	body := c.Act().Body
	body.Truncate(body.Len() / 2)
}

// Stall holds the request until the client gives up. It does not return.
func (c *Call) Stall() {
	<-c.Context().Done()
	c.Drop()
}

// Accept sends the headers of a success. Unless Stall follows, the body is empty.
func (c *Call) Accept() {
	c.answered = true
	c.w.Header().Set("Content-Type", "application/json")
	c.w.WriteHeader(http.StatusOK)
	_ = http.NewResponseController(c.w).Flush()
}
