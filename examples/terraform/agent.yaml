# Write terraform in place of tofu if that is what you run. Remove apply to
# watch for drift without repairing it.
reconcilers:
  - name: infrastructure
    interval: 30m
    timeout: 10m
    leaderGated: true # one node plans, so nodes do not fight over the state lock
    preset: terraform
    check: [tofu, plan, -detailed-exitcode, -input=false]
    apply: [tofu, apply, -auto-approve, -input=false]
