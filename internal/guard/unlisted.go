package guard

// unlisted refuses to delete an app while some of its objects cannot be listed.
// Without its record, nothing would find them later.
func unlisted(p Plan) error {
	if p.Action == Deploy || p.AllowUnlisted {
		return nil
	}
	return Refusal("The app may have objects that would be left behind", p.Unlisted,
		"To delete it all the same, pass --dangerous-ignore-failing-api-services.")
}
