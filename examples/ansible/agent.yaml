# The check needs --check. Without it, each pass would repair what it reports.
reconcilers:
  - name: playbook
    interval: 30m
    timeout: 10m
    leaderGated: true # one node runs it for the whole inventory
    preset: ansible
    check: [ansible-playbook, -i, hosts.ini, --check, site.yml]
    apply: [ansible-playbook, -i, hosts.ini, site.yml]
