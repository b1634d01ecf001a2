apiVersion: v1
kind: Namespace
metadata: {name: lux}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: muster, namespace: lux}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: muster, namespace: lux}
rules:
  - {apiGroups: [lux.network], resources: [luxnetworks], verbs: [get, list]}
  - {apiGroups: [lux.network], resources: [luxnetworks/status], verbs: [patch]}
  # A server-side apply is a patch, and needs create as well the first time.
  - {apiGroups: [apps], resources: [statefulsets], verbs: [get, create, patch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, create, patch]}
  - {apiGroups: [""], resources: [services, configmaps], verbs: [get, create, patch]}
  - {apiGroups: [""], resources: [pods], verbs: [list, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: muster, namespace: lux}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: muster}
subjects:
  - {kind: ServiceAccount, name: muster, namespace: lux}
