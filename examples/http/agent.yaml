# Both checks ask this agent's own API, so they pass while it runs.
reconcilers:
  - name: api-alive
    kind: sampler
    interval: 15s
    http: http://127.0.0.1:7780/healthz
  - name: api-description
    kind: sampler
    interval: 1m
    http:
      url: http://127.0.0.1:7780/openapi.yaml
      status: 200
      contains: "openapi:"
