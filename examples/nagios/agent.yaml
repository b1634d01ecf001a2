# Any monitoring plugin. This path is Debian's, from monitoring-plugins-basic.
reconcilers:
  - name: stamp-age
    kind: sampler
    interval: 5m
    preset: nagios
    check: [/usr/lib/nagios/plugins/check_file_age, -w, 3600, -c, 86400, -f, out/stamp]
    apply: mkdir -p out && date > out/stamp
