package record

// Masks says which parts of an app's objects must not be shown. It is kept on the record, because anyone who can find
// the objects can read the record, but may not be allowed to read the revisions' Secrets.
type Masks struct {
	// Rules are the diffMaskRules of the app's Config, as they were written.
	Rules []any `json:"rules,omitempty"`
	// ValuesID identifies the app's stored secret values, if it has any.
	ValuesID string `json:"valuesID,omitempty"`
	// Fields are the fields outside a Secret's data in which those values appear.
	Fields []string `json:"fields,omitempty"`
}
