package record

// Masks says what must not be shown of an app's objects. It is on the record
// because whoever can find the objects can read that, but perhaps no revision.
type Masks struct {
	// Rules are the diffMaskRules of the app's Config, as they were written.
	Rules []any `json:"rules,omitempty"`
	// ValuesID is that of the app's stored secret values, if it has any.
	ValuesID string `json:"valuesID,omitempty"`
	// Fields are where those values have landed outside of Secrets.
	Fields []string `json:"fields,omitempty"`
}
