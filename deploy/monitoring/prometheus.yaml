# For a Prometheus outside Kubernetes. Each daemon needs --metrics-listen on an address it can reach.
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: launchgate
    static_configs:
      - targets: ["127.0.0.1:9474"]
