# The check dials this agent's own API, so it passes while the agent runs.
reconcilers:
  - name: api-port
    kind: sampler
    interval: 15s
    tcp: 127.0.0.1:7780
