#!/bin/sh
missing=0
for folder in out/incoming out/done; do
	[ -d "$folder" ] || missing=$((missing + 1))
done
printf '{"drift": %d, "message": "%d of 2 folders missing"}\n' "$missing" "$missing"
