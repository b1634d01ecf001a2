package connect

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/muster/muster/console/internal/text"
)

const maxTokenFile = 64 << 10

// Token returns the token in file or, with no file, the one in fromEnv. No
// error quotes it.
func Token(file, fromEnv string) (string, error) {
	if file == "" {
		return oneToken(fromEnv, "MUSTER_TOKEN")
	}
	content, err := readTokenFile(file)
	if err != nil {
		return "", fmt.Errorf("--token-file: %w", err)
	}
	if strings.TrimSpace(content) == "" {
		return "", fmt.Errorf("--token-file: %s is empty; put the token in it", file)
	}
	return oneToken(content, "--token-file: "+file)
}

func readTokenFile(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	raw, err := io.ReadAll(io.LimitReader(f, maxTokenFile+1))
	if err != nil {
		return "", err
	}
	if len(raw) > maxTokenFile {
		return "", fmt.Errorf("%s is over %d KiB; it must hold only the token", path, maxTokenFile>>10)
	}
	return text.Decode(raw)
}

func oneToken(s, source string) (string, error) {
	token := strings.TrimSpace(strings.TrimPrefix(s, "\ufeff"))
	if strings.ContainsFunc(token, text.Harmful) {
		return "", fmt.Errorf("%s has several lines or a control character; it must hold only the token", source)
	}
	return token, nil
}
