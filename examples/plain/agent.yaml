# A script of your own. Its last line of JSON says how much has drifted.
reconcilers:
  - name: spool-folders
    interval: 1m
    check: [./check.sh]
    apply: mkdir -p out/incoming out/done
