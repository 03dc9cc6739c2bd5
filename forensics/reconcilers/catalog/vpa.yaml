name: vpa
title: the Vertical Pod Autoscaler
basis: read
version: 1.7.1
# It never writes a workload. It resizes Pods as `updater`, a name that others use too.
advice: set its spec.updatePolicy.updateMode to Initial, under which it sizes only new Pods
kinds:
  - kind: VerticalPodAutoscaler.autoscaling.k8s.io
    shortNames: [vpa]
    health:
      - if: condition("ConfigUnsupported").status == "True"
        is: Degraded
        because: its configuration is unsupported
        detail: condition("ConfigUnsupported").message
      - if: condition("RecommendationProvided").status == "True"
        is: Healthy
        because: it has a recommendation
      - is: Progressing
        because: it has no recommendation yet
        detail: condition("RecommendationProvided").message
ties:
  - by: mark
    marks: [vpaUpdates]
    parents: [VerticalPodAutoscaler.autoscaling.k8s.io]
    parentName: annotation("vpaUpdates") | capture("^Pod resources updated by (?<name>[^:]+):").name
    children: [Pod]
    fields: ["spec.containers[name=*].resources"]
    rules:
      - if: >-
          .parent.spec | (.updatePolicy.updateMode | IN("Off", "Initial"))
          and all(.. | objects; .startupBoost == null)
        verdict: holds
        because: "{parent} leaves running Pods alone"
      - verdict: unknown
        because: "{parent} evicts or resizes a Pod whose requests stray from its recommendation"
  - by: reference
    parents: [VerticalPodAutoscaler.autoscaling.k8s.io]
    reference: >-
      .spec | select(.updatePolicy.updateMode != "Off") | {apiVersion: "apps/v1"} + .targetRef
    fields: ["spec.template.spec.containers[name=*].resources"]
    shared: true
    rules:
      - verdict: holds
        because: "{parent} never writes the workload"
        warning: Its Pods may not get this value, since {parent} sizes each one as it is created.
