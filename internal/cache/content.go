package cache

import "github.com/opencontainers/go-digest"

// Charts holds charts' packages.
const Charts = Folder("charts")

// ReadContent returns the content that has a digest, or nil.
func (f Folder) ReadContent(want digest.Digest) []byte {
	if want.Validate() != nil {
		return nil
	}
	if data := f.Read(want.Encoded()); want.Algorithm().FromBytes(data) == want {
		return data
	}
	return nil
}

// WriteContent keeps content under its digest.
func (f Folder) WriteContent(data []byte) digest.Digest {
	content := digest.FromBytes(data)
	f.Write(content.Encoded(), data)
	return content
}

// ReadPinned returns what WritePinned kept for a key, or nil.
func (f Folder) ReadPinned(key digest.Digest) []byte {
	return f.ReadContent(digest.Digest(f.Read(key.Encoded() + ".pin")))
}

// WritePinned keeps content, and its digest under a key, so that damage to either is noticed.
func (f Folder) WritePinned(key digest.Digest, data []byte) {
	f.Write(key.Encoded()+".pin", []byte(f.WriteContent(data)))
}
