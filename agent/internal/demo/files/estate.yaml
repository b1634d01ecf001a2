marketplaces:
  - {name: corp, url: "http://127.0.0.1:9/corp.git"}
grants:
  - {principal: oncall, role: operator}
  - {principal: release-bot, role: approver, marketplace: corp}
webhooks:
  - {name: pager, url: "http://127.0.0.1:9/page", secret: "${file:signing.secret}", events: [health-changed]}
audit-sinks:
  - {name: siem, url: "http://127.0.0.1:9/in", secret: "${file:signing.secret}", batch-size: 500}
