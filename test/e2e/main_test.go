package e2e

import (
	"log"
	"testing"
)

func TestMain(m *testing.M) {
	if err := Main(m); err != nil {
		log.Fatal(err)
	}
}
