package api

import _ "embed" // for the document

//go:embed openapi.yaml
var openAPI string

// OpenAPI returns the API's OpenAPI 3.0 document, in YAML.
func OpenAPI() []byte { return []byte(openAPI) }
