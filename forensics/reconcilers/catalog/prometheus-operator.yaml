name: prometheus-operator
title: prometheus-operator
basis: run
version: 0.91.0
managers: [PrometheusOperator]
accounts: [prometheus]
kinds:
  - kind: Prometheus.monitoring.coreos.com
    shortNames: [prom]
    health: &health
      - if: .spec.paused
        is: Suspended
        because: it is paused
      - if: (condition("Reconciled").observedGeneration // -1) < (.metadata.generation // 0)
        is: Progressing
        because: the operator has not reconciled this generation yet
      - if: condition("Reconciled").status == "False"
        is: Degraded
        because: the operator could not reconcile it
        detail: condition("Reconciled").message
      - if: condition("Available").status == "True"
        is: Healthy
        because: it is Available
      - is: Progressing
        because: not all its Pods are available
        detail: condition("Available").reason
  - kind: PrometheusAgent.monitoring.coreos.com
    shortNames: [promagent]
    health: *health
  - kind: Alertmanager.monitoring.coreos.com
    shortNames: [am]
    health: *health
  - kind: ThanosRuler.monitoring.coreos.com
    shortNames: [ruler]
    health: *health
ties:
  # A StatefulSet's own spec is part of the hash by which the operator decides to rewrite it.
  - by: ownerReference
    parents: &parents
      - Prometheus.monitoring.coreos.com
      - PrometheusAgent.monitoring.coreos.com
      - Alertmanager.monitoring.coreos.com
      - ThanosRuler.monitoring.coreos.com
    children: [StatefulSet.apps]
    rules:
      - fields: ['spec.template.metadata.annotations["kubectl.kubernetes.io/default-container"]']
        verdict: reverted
        because: prometheus-operator makes it from {parent}
        when: at once
      - fields: ['spec.template.metadata.annotations["kubectl.kubernetes.io/*"]']
        verdict: holds
        because: prometheus-operator keeps kubectl's annotations when it rewrites it
      - fields: [spec.revisionHistoryLimit]
        verdict: on-next-sync
        because: prometheus-operator does not look at this field, but resets it with the others
        when: when it next rewrites {child}
      - fields: [spec]
        verdict: reverted
        because: prometheus-operator makes it from {parent}
        when: at once
      - &its-own-marks
        fields: [metadata.labels, metadata.annotations]
        held: true
        verdict: unknown
        because: prometheus-operator sets this, but may not look again until {parent} changes
      - fields:
          - metadata.labels["operator.prometheus.io/*"]
          - metadata.annotations["operator.prometheus.io/*"]
        verdict: on-next-sync
        because: prometheus-operator drops the keys of its own domain that it did not set
        when: when it next rewrites {child}
      - &added-marks
        fields: [metadata.labels, metadata.annotations]
        verdict: holds
        because: prometheus-operator keeps the labels and annotations that others add
    deleted:
      - verdict: reverted
        because: prometheus-operator makes it from {parent}
        when: at once
    declares:
      spec.replicas: spec.replicas
      spec.template.spec.containers[name=prometheus].image: spec.image
      spec.template.spec.containers[name=alertmanager].image: spec.image
      spec.template.spec.containers[name=thanos-ruler].image: spec.image
    pauses: &pauses
      - summary: Pause {parent}
        set:
          spec.paused: true
        effects:
          - No change to {parent}, or to the monitors and rules that it selects, takes effect.
    release: >-
      Remove or retarget whatever else writes {field} of {child}, since prometheus-operator always
      sets it from {parent}
  - by: ownerReference
    parents: *parents
    children: [Secret, ConfigMap]
    rules:
      - fields: [data, binaryData]
        verdict: reverted
        because: prometheus-operator generates it for {parent}
        when: at its next reconcile, usually at once
      - *its-own-marks
      - *added-marks
    pauses: *pauses
