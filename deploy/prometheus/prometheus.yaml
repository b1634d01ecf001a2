# Scrapes one agent on this machine. In a cluster, list several of its agents.
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: muster
    authorization:
      credentials_file: muster.token # a token with the scope fleet:read
    static_configs:
      - targets: ["127.0.0.1:7780"]
