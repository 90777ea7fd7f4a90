package resources

import "bytes"

// The limits are far above real use. They keep a wrong path or a hostile file
// from taking all the memory.
const (
	mebibyte = 1 << 20

	maxInputBytes    = 256 * mebibyte
	maxDocumentBytes = 32 * mebibyte
	maxDepth         = 500

	// A value takes a hundred times the memory of the shortest text for it, so
	// bytes alone are no bound. See countMarks.
	maxInputMarks    = 10_000_000
	maxDocumentMarks = 4_000_000

	// maxMistakes ends the reading of what is plainly no manifest, such as a log.
	maxMistakes = 200

	// maxAliasBytes bounds what aliases add to the whole input. Each key and
	// value that they repeat counts as its text plus aliasedValueBytes.
	maxAliasBytes     = 128 * mebibyte
	aliasedValueBytes = 64
)

// countMarks estimates from above how many values a text holds, without parsing it.
func countMarks(text []byte) (count int) {
	for _, mark := range []byte("\n,:-[{") {
		count += bytes.Count(text, []byte{mark})
	}
	return count
}
