# Keeps out/ the same as wanted/. -N takes a missing file or folder as empty.
reconcilers:
  - name: config-files
    interval: 1m
    preset: diff
    check: [diff, -ruN, out, wanted]
    apply: mkdir -p out && cp -R wanted/. out
