package resources

// The limits are far above real use. They keep a wrong path or a hostile file
// from taking all the memory.
const (
	mebibyte = 1 << 20

	maxInputBytes    = 256 * mebibyte
	maxDocumentBytes = 32 * mebibyte
	maxDepth         = 500

	// maxAliasBytes bounds what aliases add to the whole input. Each key and
	// value that they repeat counts as its text plus aliasedValueBytes.
	maxAliasBytes     = 128 * mebibyte
	aliasedValueBytes = 64
)
