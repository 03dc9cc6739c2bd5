name: keda
title: KEDA
basis: run
version: 2.20.2
managers: [keda, keda-operator]
accounts: [keda]
advice: annotate the ScaledObject with autoscaling.keda.sh/paused-replicas=N
kinds:
  - kind: ScaledObject.keda.sh
    shortNames: [so]
    health:
      - if: condition("Ready").status == "False"
        is: Degraded
        because: it is not Ready
        detail: condition("Ready").message
      - if: condition("Fallback").status == "True"
        is: Degraded
        because: its triggers fail, so it uses its fallback
      - if: condition("Paused").status == "True"
        is: Suspended
        because: it is paused
      - if: condition("HPAActive").status == "False"
        is: Degraded
        because: its autoscaler cannot scale
        detail: condition("HPAActive").reason
      - if: condition("Ready").status == "True"
        is: Healthy
        because: it is Ready
      - is: Progressing
        because: it is not Ready yet
ties:
  # It makes the moves to and from 0, or its idle count, itself. Its autoscaler makes the others.
  - by: reference
    parents: [ScaledObject.keda.sh]
    reference: '{apiVersion: "apps/v1", kind: "Deployment"} + .spec.scaleTargetRef'
    fields: [spec.replicas]
    scales: true
    rules:
      - if: >-
          .value == 0 and (.parent.spec | .minReplicaCount > 0 and .idleReplicaCount == null)
          and (.parent | annotation("autoscaling.keda.sh/paused-scale-out") // "false") == "false"
        verdict: reverted
        because: "{parent} keeps its minimum, and scales up from 0 itself"
        when: within its polling interval
      - if: >-
          .parent | [annotation("autoscaling.keda.sh/paused-scale-in", "autoscaling.keda.sh/paused-scale-out")]
          | any(. != null and . != "false")
        verdict: unknown
        because: "{parent} is paused in one direction only"
      - if: .value == 0 and (.parent | condition("Active").status) == "True"
        verdict: reverted
        because: a trigger of {parent} is active, and it scales up from 0 itself
        when: within its polling interval
      - if: >-
          .parent | (condition("Active").status | . != "True" and . != "False")
          and (.spec | (.minReplicaCount // 0) == 0 or .idleReplicaCount != null)
        verdict: unknown
        because: "{parent} has not reported whether a trigger is active"
      - if: .value == 0
        verdict: holds
        because: no trigger of {parent} is active, so it wants 0 now
        warning: "{parent} scales it up as soon as a trigger is active."
      - if: >-
          .parent | condition("Active").status == "False" and condition("Ready").status == "True"
          and condition("Fallback").status != "True"
          and (.spec | (.minReplicaCount // 0) == 0 or .idleReplicaCount != null)
        verdict: reverted
        because: no trigger of {parent} is active, so it scales down to 0
        when: within its polling interval, once its cooldown period is over
      - if: >-
          (.value | numbers) as $n
          | .parent.spec | $n < (.minReplicaCount // 0) or $n > (.maxReplicaCount // 100)
        verdict: reverted
        because: it is outside the bounds that {parent} gives its autoscaler
        when: within about 15 s
      - verdict: holds
        because: "{parent} leaves counts above 0 to its autoscaler"
        defersTo: >-
          .parent | {apiVersion: "autoscaling/v2", kind: "HorizontalPodAutoscaler",
          name: (.status.hpaName // .spec.advanced.horizontalPodAutoscalerConfig.name
          // "keda-hpa-\(.metadata.name)")}
    events:
      - reason: KEDAScaleTargetActivated
        message: from {before} to {value}\b
        # Its own move to 0 is made, and undone, while its status says that no trigger is active.
        drift: .parent | condition("Active").status == "True"
      - reason: KEDAScaleTargetDeactivated
        message: from {before} to {value}\b
    pauses:
      - summary: Pause {parent} at {value} replicas
        state: it is paused at a number of replicas
        if: .value | type == "number"
        compute:
          metadata.annotations["autoscaling.keda.sh/paused-replicas"]: .value | tostring
        inForce: annotation("autoscaling.keda.sh/paused-replicas") != null
        spares: (.parent | annotation("autoscaling.keda.sh/paused-replicas")) == (.value | tostring)
        deletes: [HorizontalPodAutoscaler.autoscaling]
        effects: &paused-effects
          - "{child} no longer scales with its load: KEDA deletes its autoscaler."
          - After the undo, KEDA makes the autoscaler again, and the two choose the count.
      - summary: Pause {parent}
        set:
          metadata.annotations["autoscaling.keda.sh/paused"]: "true"
        inForce: >-
          annotation("autoscaling.keda.sh/paused")
          | . != null and (IN("false", "False", "FALSE", "f", "F", "0") | not)
        deletes: [HorizontalPodAutoscaler.autoscaling]
        effects: *paused-effects
    lasting:
      - summary: Make {value} the minimum of {parent}
        if: .value | type == "number" and . > 0
        compute:
          spec.minReplicaCount: .value
          spec.maxReplicaCount: >-
            .value as $n | .parent.spec.maxReplicaCount | if (. // 100) < $n then $n else . end
        set:
          spec.idleReplicaCount: null
        effects:
          - Up to its maximum, it still adds replicas when its triggers call for them.
      - summary: Keep {parent} paused at 0 replicas
        if: .value == 0
        set:
          metadata.annotations["autoscaling.keda.sh/paused-replicas"]: "0"
        delivers: true
        effects:
          - "{child} stays at 0, whatever its load, until that annotation is removed."
  - by: ownerReference
    parents: [ScaledObject.keda.sh]
    children: [HorizontalPodAutoscaler.autoscaling]
    rules:
      - fields: [spec]
        verdict: reverted
        because: KEDA makes this autoscaler from {parent}
        when: at once
      - fields: [metadata.labels, metadata.annotations]
        held: true
        verdict: reverted
        because: KEDA sets this on the autoscaler of {parent}
        when: at once
      - fields: [metadata.labels, metadata.annotations]
        verdict: on-next-sync
        because: KEDA replaces the whole autoscaler whenever it updates it
        when: when {parent} next changes, or the autoscaler's spec is edited
    deleted:
      - verdict: reverted
        because: KEDA makes this autoscaler from {parent}
        when: at once
    declares:
      spec.minReplicas: spec.minReplicaCount
      spec.maxReplicas: spec.maxReplicaCount
    # A minimum of 0 would turn on scaling to zero.
    accepts: >-
      (.value | numbers) as $n | .parent.spec as $spec | $n > 0 and
      if .field == "spec.minReplicas" then $n <= ($spec.maxReplicaCount // 100)
      else $n >= ($spec.minReplicaCount // 0) end
