package server

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"github.com/muster/muster/api"
)

// The fields are found by reflection, so a new one fails until it is written.
func TestRowsAreWrittenAsEncodingJSONWould(t *testing.T) {
	samples := []any{
		"n1", `a "b"`, `c\d`, "<", ">", "&", "\x1b[0m\n", "é\u2028", "\xff", api.HealthFailed, true, 7, -1, uint64(1 << 63),
		0.001, 86400.0, noon, noon.Add(120 * time.Millisecond), noon.In(time.FixedZone("", 3600)),
	}
	for field := range reflect.TypeFor[api.NodeRow]().Fields() {
		tried := false
		for _, sample := range samples {
			if reflect.TypeOf(sample) != field.Type {
				continue
			}
			var row api.NodeRow
			var got jsonText
			reflect.ValueOf(&row).Elem().FieldByIndex(field.Index).Set(reflect.ValueOf(sample))
			got.row(&row)
			equal(t, field.Name, string(got), string(must(json.Marshal(row))))
			tried = true
		}
		equal(t, "there is a sample for "+field.Name, tried, true)
	}
}
