apiVersion: lux.network/v1alpha1
kind: LuxNetwork
metadata: {name: luxd, namespace: lux}
spec:
  networkId: 1
  validators: 5
  image: {repository: ghcr.io/luxfi/node, tag: v1.2.0}
  config: {log-level: info}
  storage: {size: 100Gi}
  resources:
    requests: {cpu: 1, memory: 4096Mi}
  upgradeStrategy: {strategyType: RollingCanary}
  startupGate: {image: "muster-agent:dev"}
