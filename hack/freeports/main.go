// Command freeports prints the three unused loopback ports that hack/cluster
// needs. A shell cannot ask the kernel for one.
package main

import (
	"fmt"
	"log"
	"net"
)

func main() {
	// Each listener stays open until the program ends, so the ports differ.
	for range 3 {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Print(listener.Addr().(*net.TCPAddr).Port, " ")
	}
	fmt.Println()
}
