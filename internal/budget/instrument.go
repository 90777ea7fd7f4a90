package budget

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// text/template does not bound what a template does, so the templates get calls of these functions. No line moves.
const (
	// These take the length of the literal text that follows them. See budget.
	stepFunction  = "deployerStep"
	printFunction = "deployerPrint"
	rangeFunction = "deployerRange"

	tplGuard    = "deployerGuardTpl"
	encodeGuard = "deployerGuardEncode"
	yamlGuard   = "deployerGuardYAML"
	equalGuard  = "deployerGuardEqual"

	// RoundFunction gets a number for the loop, with the key and the item of each round, and with two nils after the last.
	RoundFunction = "deployerRound"
)

// guards check the first argument of the functions that Helm and text/template do not export for us to wrap.
var guards = map[string]string{
	"tpl": tplGuard, "fromYaml": yamlGuard, "fromYamlArray": yamlGuard, "eq": equalGuard, "ne": equalGuard,
	"toYaml": encodeGuard, "mustToYaml": encodeGuard, "toYamlPretty": encodeGuard,
	"toJson": encodeGuard, "mustToJson": encodeGuard, "toToml": encodeGuard, "mustToToml": encodeGuard,
}

var keywords = []string{"if", "else", "end", "with", "range", "define", "block", "template", "break", "continue"}

// longText is the length from which a literal text is worth a call of its own.
const longText = 64

// Instrument adds the calls that count against a budget. A definition that is
// empty stays so, since only then does it leave another of its name in force.
func Instrument(text string) string {
	var out strings.Builder
	out.Grow(len(text) * 3 / 2)
	var a action
	var open blocks
	for starting := false; ; {
		before, rest, _ := strings.Cut(text, "{{")
		if rest = a.read(rest); a.end == "" {
			return out.String() + text
		}
		out.WriteString(before)
		out.WriteString(a.start)
		keyword := a.word(0)
		if starting && keyword != "end" && !a.isEmpty() {
			out.WriteString(stepFunction + " 0}}{{")
		}
		starting = keyword == "define" || keyword == "block" || starting && a.isEmpty()
		following, _, _ := strings.Cut(rest, "{{")
		roundCall := open.follow(&a, len(text))
		if keyword == "range" && a.word(1) != "" {
			a.countRounds(len(following))
		}
		a.writeGuarded(&out)
		out.WriteString(roundCall)
		if call := a.finalCall(following); call != "" {
			out.WriteString(call + " " + strconv.Itoa(len(following)))
		}
		out.WriteString(a.end)
		text = rest
	}
}

// blocks holds a number for each open block, which is 0 for any but a range.
type blocks []int

// follow returns the call of RoundFunction to add to an action, if any.
func (b *blocks) follow(a *action, number int) string {
	switch keyword, last := a.word(0), len(*b)-1; {
	case keyword == "if" || keyword == "with" || keyword == "define" || keyword == "block":
		*b = append(*b, 0)
	case keyword == "range":
		key := "nil"
		if *b = append(*b, number); a.word(2) == "," {
			key = a.word(1)
		}
		return fmt.Sprintf("}}{{%s %d %s .", RoundFunction, number, key)
	case keyword == "end" && last >= 0:
		if number, *b = (*b)[last], (*b)[:last]; number > 0 {
			return fmt.Sprintf("}}{{%s %d nil nil", RoundFunction, number)
		}
	}
	return ""
}

// action is what stands between a pair of double braces.
type action struct {
	// start and end are the braces, each with its dash if it has one. end is empty if it is missing.
	start, end string
	tokens     []string
}

// read takes the text after the opening braces, and returns that after the closing ones.
func (a *action) read(text string) string {
	*a = action{start: "{{", tokens: a.tokens[:0]}
	if len(text) > 1 && text[0] == '-' && isBlank(text[1:2]) {
		a.start, text = "{{"+text[:2], text[2:]
	}
	for text != "" && a.end == "" {
		length := tokenLength(text)
		switch token := text[:length]; {
		case token == "}}":
			a.end = token
		case isBlank(token) && strings.HasPrefix(text[length:], "-}}"):
			length += len("-}}")
			a.end = text[:length]
		default:
			a.tokens = append(a.tokens, token)
		}
		text = text[length:]
	}
	return text
}

// word returns a token by its place among those that are not blank.
func (a *action) word(place int) string {
	for _, token := range a.tokens {
		if !isBlank(token) {
			if place--; place < 0 {
				return token
			}
		}
	}
	return ""
}

func (a *action) isEmpty() bool { return a.word(0) == "" || strings.HasPrefix(a.word(0), "/*") }

// countRounds rewrites `range $x := LIST` as `range $x := deployerRange N (LIST)`. The list
// stays last, because an error such as "can't iterate" quotes what was evaluated last.
func (a *action) countRounds(literal int) {
	list := max(slices.Index(a.tokens, "range"), slices.Index(a.tokens, "=")) + 1
	a.tokens = append(slices.Insert(a.tokens, list, fmt.Sprintf(" %s %d", rangeFunction, literal), " ", "("), ")")
}

// finalCall returns what to add to the action, given the literal text that follows it.
func (a *action) finalCall(following string) string {
	first, second := a.word(0), a.word(1)
	assigns := strings.HasPrefix(first, "$") && (second == ":" || second == "=")
	pipe := "|"
	// A pipeline may end in a bar.
	if last := a.tokens[max(len(a.tokens)-2, 0):]; len(last) == 2 && (last[1] == "|" || last[0] == "|" && isBlank(last[1])) {
		pipe = ""
	}
	switch {
	case first == "range":
	case !a.isEmpty() && !assigns && !slices.Contains(keywords, first):
		return pipe + printFunction
	case len(following) >= longText && strings.TrimSpace(following) != "":
		return "}}{{" + stepFunction
	}
	return ""
}

// writeGuarded writes `toYaml X` as `toYaml (GUARD X)`, and `X | toYaml` as `X | GUARD | toYaml`.
func (a *action) writeGuarded(out *strings.Builder) {
	var open []int // the depth in parentheses of each argument that is being wrapped
	depth, previous, pending := 0, "", ""
	for i, token := range a.tokens {
		blank := isBlank(token)
		if last := len(open) - 1; last >= 0 && open[last] == depth && (blank || token == ")" || token == "|") {
			out.WriteString(")")
			open = open[:last]
		}
		guard := a.guardAt(i)
		if guard != "" && guard != tplGuard && previous == "|" {
			out.WriteString(guard + " | ")
			guard = ""
		}
		out.WriteString(token)
		switch {
		case token == "(":
			depth++
		case token == ")":
			depth--
		case blank && pending != "":
			out.WriteString("(" + pending + " ")
			open = append(open, depth)
		}
		if pending = guard; !blank {
			previous = token
		}
	}
	out.WriteString(strings.Repeat(")", len(open)))
}

// guardAt spares the most common comparison, that with a quoted text, whose error prints no operand.
func (a *action) guardAt(i int) string {
	const twoOperands = 5
	guard := guards[a.tokens[i]]
	if guard == equalGuard && slices.ContainsFunc(a.tokens[i:min(i+twoOperands, len(a.tokens))], func(token string) bool { return token[0] == '"' }) {
		return ""
	}
	return guard
}

func isBlank(token string) bool {
	return token[0] == ' ' || token[0] == '\t' || token[0] == '\r' || token[0] == '\n'
}

func isWordByte(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_' || c == '.' || c == '$' || c >= 0x80
}

// tokenLength measures the comment, quoted text, action's end, blanks, word or other character that starts a text.
func tokenLength(text string) int {
	switch first := text[0]; {
	case strings.HasPrefix(text, "}}"):
		return len("}}")
	case strings.HasPrefix(text, "/*"):
		_, rest, _ := strings.Cut(text[len("/*"):], "*/")
		return len(text) - len(rest)
	case first == '"' || first == '\'' || first == '`':
		// What follows a broken one needs no calls, since the template does not parse.
		quoted, _ := strconv.QuotedPrefix(text)
		return cmp.Or(len(quoted), len(text))
	}
	length := 1
	for length < len(text) && (isBlank(text) && isBlank(text[length:]) || isWordByte(text[0]) && isWordByte(text[length])) {
		length++
	}
	return length
}

// Uninstrument takes the added calls out of a message that quotes a template.
func Uninstrument(message string) string {
	added := regexp.MustCompile(stepFunction + ` 0}}{{|(}}{{| \| |\|)?deployer(Step|Print) \d+|deployerGuard\w+ \| |}}{{` + RoundFunction + ` \d+ \S+ (\.|nil)`)
	message = regexp.MustCompile(`incompatible types.*budget\.mapOrList.*`).ReplaceAllString(message, "a map or a list can be compared only with nil")
	// The call around a range's list is given the form of a guard, to be removed with those.
	message = regexp.MustCompile(` `+rangeFunction+` \d+ \(`).ReplaceAllString(added.ReplaceAllString(message, ""), "(deployerGuard ")
	for {
		before, rest, found := strings.Cut(message, "(deployerGuard")
		if !found {
			return strings.ReplaceAll(message, yamlGuard, "fromYaml")
		}
		_, rest, _ = strings.Cut(rest, " ")
		end := 0
		for depth := 0; end < len(rest) && (depth > 0 || rest[end] != ')'); end++ {
			depth += strings.Count(rest[end:end+1], "(") - strings.Count(rest[end:end+1], ")")
		}
		message = before + rest[:end] + strings.TrimPrefix(rest[end:], ")")
	}
}
