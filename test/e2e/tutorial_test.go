package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// shownCommand is a command of a console block in the manual, with the output that the manual shows for it.
type shownCommand struct{ script, output string }

var (
	consoleBlock = regexp.MustCompile("(?s)```console\n(.*?)```")
	// A command is one line, or reaches to the end of its here-document.
	commandStart = regexp.MustCompile(`(?m)^\$ ((?:.*<<'?END'?\n(?s:.*?)^END|.*)\n)`)
)

func shownCommands(page string) (commands []shownCommand) {
	for _, block := range consoleBlock.FindAllStringSubmatch(page, -1) {
		outputs := commandStart.Split(block[1], -1)[1:]
		for i, command := range commandStart.FindAllStringSubmatch(block[1], -1) {
			commands = append(commands, shownCommand{command[1], outputs[i]})
		}
	}
	return commands
}

// followPage runs a page's commands in order, and requires the output that it shows. Its namespace and project are named hello.
func followPage(t *testing.T, e *Env, name string) {
	page, err := os.ReadFile("../../docs/" + name)
	require.NoError(t, err)
	commands := shownCommands(strings.ReplaceAll(string(page), "hello", "hello-"+e.ID))
	require.NotEmpty(t, commands)
	for _, command := range commands {
		result := e.start("bash", []string{"-ec", "exec 2>&1\n" + command.script}).Wait()
		require.Zero(t, result.Code, command.script)
		shown := regexp.QuoteMeta(strings.TrimSpace(command.output))
		require.Regexp(t, `\A`+regexp.MustCompile(`\n?\\\[\\\.\\\.\\\.\\\]\n?`).ReplaceAllString(shown, `(?s:.*)`)+`\s*\z`, result.Stdout, command.script)
	}
}

func TestTheTutorialRunsAsWritten(t *testing.T) {
	followPage(t, NewSSA(t).Plain(), "tutorial.md")
}
