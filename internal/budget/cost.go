package budget

import (
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
)

var (
	replacedByHelm = []string{"env", "expandenv", "getHostByName", "fail", "toJson", "mustToJson", "fromJson"}
	// cheapFunctions neither copy their arguments nor look far into them.
	cheapFunctions = strings.Fields(`list tuple get set unset hasKey dig first last mustFirst mustLast slice mustSlice
		default empty coalesce ternary all any typeOf typeIs typeIsLike kindOf kindIs
		contains hasPrefix hasSuffix trunc substr trim trimAll trimPrefix trimSuffix`)
)

const (
	// itemBytes is the size of a list's item, and entryBytes roughly that of a key or value once copied or encoded.
	itemBytes  = 16
	entryBytes = 64
)

// stepsOf is what a call counts as.
func stepsOf(name string, arguments []reflect.Value) float64 {
	switch {
	case name == "uniq" || name == "mustUniq":
		return 1 + math.Pow(length(arguments[0]), 2)/50
	case name == "genPrivateKey" && (arguments[0].String() == "rsa" || arguments[0].String() == "dsa" || arguments[0].String() == ""):
		return largeKeySteps
	case name == "bcrypt" || name == "htpasswd" || name == "derivePassword" || strings.HasPrefix(name, "gen"):
		return cryptoSteps
	case name == "uuidv4" || name == "shuffle" || name == "encryptAES" || strings.HasPrefix(name, "rand"):
		return randomSteps
	}
	return 1
}

// bytesOf estimates what a call reads and makes, before it is made. A result
// that is a few times its arguments counts once it is an argument itself.
func bytesOf(name string, arguments []reflect.Value) (size float64) {
	switch strings.ToLower(strings.TrimPrefix(name, "must")) {
	case "merge", "mergeoverwrite":
		merged := []reflect.Value{arguments[0]}
		for _, source := range arguments[1].Seq2() {
			size += entryBytes * length(source)
			for _, earlier := range merged {
				size += overlap(earlier, source, 0)
			}
			merged = append(merged, source)
		}
	case "dict":
		// It prints a key that is no string.
		for i := 0; i < arguments[0].Len(); i += 2 {
			size += deepSize(arguments[0].Index(i), 0)
		}
	case "concat":
		for _, list := range arguments[0].Seq2() {
			size += itemBytes * length(list)
		}
	// These do not look into the items, which may hold the chart's whole context, or themselves.
	case "append", "push", "prepend", "rest", "initial", "reverse", "compact", "chunk", "uniq", "without", "has",
		"deepequal", "pick", "omit", "pluck", "keys", "values":
		for _, argument := range arguments {
			size += itemBytes * length(argument)
		}
	default:
		for _, argument := range arguments {
			size += deepSize(argument, 0)
		}
		size += math.Abs(growth(name, arguments, size))
	}
	return size
}

// growth is for the functions whose result can be many times the size of their arguments.
func growth(name string, arguments []reflect.Value, size float64) float64 {
	number := func(i int) float64 { return float64(arguments[i].Int()) }
	count := func(in int, part string) float64 { return float64(strings.Count(arguments[in].String(), part)) }
	textSize := func(i int) float64 { return float64(arguments[i].Len()) }
	switch name {
	case "until":
		return itemBytes * number(0)
	case "untilStep":
		return itemBytes * stepsBetween(number(0), number(1), number(2))
	case "seq":
		return entryBytes * sequenceLength(arguments[0].Interface().([]int))
	case "randAlphaNum", "randAlpha", "randAscii", "randNumeric", "randBytes":
		return entryBytes * max(number(0), 0) // they are slow
	case "repeat":
		return number(0) * textSize(1)
	case "indent", "nindent":
		return number(0) * (1 + count(1, "\n"))
	case "wrapWith":
		return textSize(2) / max(number(0), 1) * textSize(1)
	case "join":
		return textSize(0) * length(arguments[1])
	case "split", "splitList":
		return entryBytes * count(1, arguments[0].String())
	case "replace":
		return count(2, arguments[0].String()) * textSize(1)
	case "regexReplaceAll", "mustRegexReplaceAll", "regexReplaceAllLiteral", "mustRegexReplaceAllLiteral":
		// Matching twice is worth it only where the result could be too large.
		if textSize(1)*textSize(2) > maxValueBytes {
			if pattern, err := regexp.Compile(arguments[0].String()); err == nil {
				return textSize(2) * float64(len(pattern.FindAllStringIndex(arguments[1].String(), maxValueBytes/entryBytes)))
			}
		}
	case "printf":
		return size*count(0, "%[") + padding(arguments[0].String(), arguments[1])
	}
	return 0
}

func stepsBetween(start, stop, step float64) float64 {
	if step == 0 {
		return 0
	}
	return max((stop-start)/step, 0)
}

// sequenceLength takes the arguments of seq: [START [STEP]] END.
func sequenceLength(numbers []int) float64 {
	switch len(numbers) {
	case 1:
		return float64(numbers[0])
	case 2:
		return float64(numbers[1]) - float64(numbers[0])
	case 3:
		return stepsBetween(float64(numbers[0]), float64(numbers[2]), float64(numbers[1]))
	}
	return 0
}

var widthPattern = regexp.MustCompile(`%[-+# .]*(\d+|\*)`)

// padding is what the widths in a format add. A width applies to each item of a list.
func padding(format string, operands reflect.Value) (size float64) {
	if !strings.ContainsAny(format, "123456789*") {
		return 0
	}
	items, largest := 1.0, 0.0
	for _, operand := range operands.Seq2() {
		if items = max(items, length(operand)); operand.Elem().CanInt() {
			largest = max(largest, math.Abs(float64(operand.Elem().Int())))
		}
	}
	for _, match := range widthPattern.FindAllStringSubmatch(format, -1) {
		width, err := strconv.ParseFloat(match[1], 64)
		if err != nil {
			width = min(largest, 1e6) // fmt takes no more from an operand
		}
		size += width * items
	}
	return size
}

func concrete(value reflect.Value) reflect.Value {
	if value.Kind() == reflect.Interface {
		return value.Elem()
	}
	return value
}

// length is 0 for what is neither a list nor a map.
func length(value reflect.Value) float64 {
	if value = concrete(value); value.Kind() == reflect.Slice || value.Kind() == reflect.Map {
		return float64(value.Len())
	}
	return 0
}

// deepSize counts a part as often as it is held, as printing does. It stops at the limits.
func deepSize(value reflect.Value, depth int) (size float64) {
	switch value = concrete(value); {
	case depth > maxValueDepth:
		panic(errValueDepth)
	case value.Kind() == reflect.String || value.Kind() == reflect.Slice && value.Type().Elem().Kind() == reflect.Uint8:
		return float64(value.Len())
	case length(value) == 0:
		return 0
	}
	for key, item := range value.Seq2() {
		if size += entryBytes + deepSize(key, depth) + deepSize(item, depth+1); size > maxValueBytes {
			panic(errValueSize)
		}
	}
	return size
}

// overlap is the size of what a merge descends into: the maps that both sides have under one key.
func overlap(into, from reflect.Value, depth int) (size float64) {
	if into, from = concrete(into), concrete(from); into.Kind() != reflect.Map || from.Kind() != reflect.Map || into.Type().Key() != from.Type().Key() {
		return 0
	} else if depth > maxValueDepth {
		panic(errValueDepth)
	}
	for key, item := range from.Seq2() {
		if other := into.MapIndex(key); other.IsValid() {
			if size += entryBytes + overlap(other, item, depth+1); size > maxValueBytes {
				panic(errValueSize)
			}
		}
	}
	return size
}
