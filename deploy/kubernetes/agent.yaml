apiVersion: v1
kind: ConfigMap
metadata: {name: muster, namespace: lux}
data:
  agent.yaml: |
    dataDir: /var/lib/muster/data
    api: {socket: /run/muster/agent.sock}
    kubernetes: {}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: muster, namespace: lux}
spec:
  # Do not raise this: agents that have not joined each other share no lock.
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: muster}
  template:
    metadata:
      labels: {app.kubernetes.io/name: muster}
    spec:
      serviceAccountName: muster
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: agent
          image: muster-agent:dev
          args: [run, --config, /etc/muster/agent.yaml]
          readinessProbe:
            exec: {command: [muster, nodes]}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 50m, memory: 64Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/muster, readOnly: true}
            - {name: socket, mountPath: /run/muster}
            - {name: data, mountPath: /var/lib/muster}
      volumes:
        - {name: config, configMap: {name: muster}}
        - {name: socket, emptyDir: {}}
  # An upgrade's progress is kept here.
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
