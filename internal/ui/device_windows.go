package ui

import (
	"os"

	"golang.org/x/sys/windows"
)

// enableEscapes tells the console to act on escape sequences, which it would otherwise print. An old one cannot.
func enableEscapes(file *os.File) bool {
	var mode uint32
	console := windows.Handle(file.Fd())
	return windows.GetConsoleMode(console, &mode) == nil && windows.SetConsoleMode(console, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}
