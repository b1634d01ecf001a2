package text

import (
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns the text of a file saved as UTF-8, or as UTF-16 with a byte
// order mark. The mark is dropped and broken characters are replaced.
func Decode(file []byte) (string, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), file)
	return string(decoded), err
}
