# The service on a running cluster: serve deploy serve.yaml. docs/serving.md describes the arguments.
proxy_location: HeadOnly
http_options:
  host: 127.0.0.1  # to listen further, also start the cluster with RAY_SUMM_API_KEY set
  port: 8000
applications:
  - name: ray-summ
    route_prefix: /
    import_path: ray_summ.serving.application:build
    args:
      models: [facebook/bart-large-cnn, extract]
