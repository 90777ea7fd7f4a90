package manifest

// EachString visits the texts in JSON data, but not its keys.
func EachString(value any, visit func(string)) {
	switch value := value.(type) {
	case string:
		visit(value)
	case []any:
		for _, item := range value {
			EachString(item, visit)
		}
	case map[string]any:
		for _, item := range value {
			EachString(item, visit)
		}
	}
}
