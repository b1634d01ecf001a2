node: {{.Name}}
dataDir: data
freshnessFloor: 6s
api:
  listen: {{.API}}
  socket: agent.sock
cluster:
  name: demo
  bind: {{.Gossip}}
  join: [{{range .Seeds}}"{{.}}", {{end}}]
  voters: [n1, n2, n3]
  keyFile: ../cluster.key
  lockTTL: 3s
auth:
  tokens:
    - {principal: demo, token: "${file:../api.token}", roles: [admin]}
estate: ../estate.yaml
reconcilers:
  - name: backup
    interval: 2s
    leaderGated: true
    enabled: {{not .ServesConsole}}
    check: |
      tar -cf ../backup.tar -C .. site &&
      echo "{\"message\": \"archived $(ls ../site | wc -l | tr -d ' ') files\"}"
  - name: config-sync
    interval: 2s
    preset: diff
    check: [diff, -ru, ../golden, etc]
    apply: sleep 2 && cp ../golden/* etc/
  - name: site-pages
    kind: pack-reconciler
    interval: 2s
    leaderGated: true
    takeTurns: true
    check: grep -c title ../site/index.html ../site/status.html
  - name: log-size
    kind: sampler
    interval: 2s
    check: |
      echo "{\"drift\": $(find . -name '*.log' -size +2048 | wc -l)}"
  - name: nightly-export
    push: true
    interval: 24h
  - name: laptop-cleanup
    profiles: [single-node]
    interval: 2s
    check: rm -f ../backup.tar
