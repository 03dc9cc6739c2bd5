name: argo-rollouts
title: Argo Rollouts
basis: recorded
version: 1.10.0
managers: [rollouts-controller]
accounts: [rollouts]
kinds:
  - kind: Rollout.argoproj.io
    shortNames: [ro]
    health:
      # It writes its observedGeneration as a string.
      - if: (.status.observedGeneration | tonumber? // infinite) < (.metadata.generation // 0)
        is: Progressing
        because: its status is for an earlier generation
      - if: .status.phase == "Degraded"
        is: Degraded
        because: its phase is Degraded
        detail: .status.message
      - if: .status.phase == "Paused"
        is: Suspended
        because: its phase is Paused
        detail: .status.message
      - if: .status.phase == "Healthy"
        is: Healthy
        because: its phase is Healthy
      - if: .status.phase == "Progressing"
        is: Progressing
        because: its phase is Progressing
        detail: .status.message
ties:
  - by: ownerReference
    parents: [Rollout.argoproj.io]
    children: [ReplicaSet.apps]
    rules:
      - fields: [spec.replicas]
        if: &inconclusive any(.parent.status.pauseConditions[]?; .reason == "InconclusiveAnalysisRun")
        verdict: unknown
        because: &waits "{parent} leaves some things alone while an analysis is inconclusive"
      - fields: [spec.replicas]
        if: >-
          (.child | label_value("rollouts-pod-template-hash")) as $hash
          | .parent.status | .currentPodHash == null or IN(.currentPodHash, .stableRS; $hash)
        verdict: reverted
        because: "{parent} sets the size of its ReplicaSets"
        when: at once
      - fields: [spec.replicas]
        if: .value == 0
        verdict: holds
        because: "{parent} never scales an old ReplicaSet up"
        basis: read
      - fields: [spec.replicas]
        verdict: reverted
        because: "{parent} scales its old ReplicaSets down"
        basis: read
        when: once no Service selects it, and its scale-down delay is over
      - fields: [spec.minReadySeconds]
        if: (.child | label_value("rollouts-pod-template-hash")) == .parent.status.currentPodHash
        verdict: reverted
        because: "{parent} copies this to its newest ReplicaSet"
        basis: read
        when: at once
    declares:
      spec.minReadySeconds: spec.minReadySeconds
    pauses:
      - summary: Pause {parent}
        fields: [spec.replicas]
        if: .parent.spec.strategy.canary
        inForce: .spec.paused and .spec.strategy.canary
        basis: read
        set:
          spec.paused: true
        effects:
          - No release of {parent} progresses, and nothing scales its ReplicaSets.
      - &unwatched
        summary: Take {parent} away from its controller
        state: it is labelled for a controller that does not exist
        set:
          metadata.labels["argo-rollouts.argoproj.io/controller-instance-id"]: paused
        effects:
          - Nothing progresses, aborts or scales {parent}, and its status stays as it is.
          - An analysis that fails meanwhile rolls nothing back.
    lasting:
      - summary: Change {parent}, which shares its replicas out among its ReplicaSets
        fields: [spec.replicas]
  - by: reference
    parents: [Rollout.argoproj.io]
    children: [Service]
    reference: >-
      .spec.strategy
      | (.blueGreen | .activeService, .previewService), (.canary | .stableService, .canaryService),
        (.canary.pingPong | .pingService, .pongService)
      | strings | {apiVersion: "v1", kind: "Service", name: .}
    fields: &hash [spec.selector.rollouts-pod-template-hash]
    rules:
      - if: *inconclusive
        verdict: unknown
        because: *waits
      - if: >-
          .child.metadata.name == .parent.spec.strategy.blueGreen.activeService
          and .value != null and .value == .parent.status.currentPodHash and .parent.status.abort != true
        verdict: holds
        because: "{parent} takes an active Service that selects its newest ReplicaSet as promoted"
        basis: read
        warning: This promotes the release, without its pause.
      - if: >-
          .child.metadata.name as $name | .parent | .status as $status | .spec.strategy
          | IN(.canary.pingPong[]?; $name) or (.blueGreen | .activeService == $name
          and (.autoPromotionEnabled == false or .autoPromotionSeconds > 0 or .prePromotionAnalysis
          or $status.stableRS != $status.currentPodHash))
        verdict: unknown
        because: "{parent} moves this Service only at certain steps of a release"
      - if: .value == null
        verdict: reverted
        because: &points "{parent} points the Service at its own choice of ReplicaSet"
        when: when it next reconciles {parent}, within 15 minutes
        basis: read
      - verdict: reverted
        because: *points
        when: at once
    events:
      - reason: SwitchService
        message: service '{child}' from '{before}' to '{value}'
    pauses:
      - summary: Pause {parent}
        if: .parent.spec.strategy.blueGreen
        inForce: .spec.paused and .spec.strategy.blueGreen
        set:
          spec.paused: true
        effects:
          - No release of {parent} progresses. It still scales its ReplicaSets.
      - *unwatched
    lasting:
      - summary: Promote, abort or roll back {parent}, which then moves the Service itself
  # It scales down the Deployment that it takes over from, but only in its first revision.
  - by: reference
    parents: [Rollout.argoproj.io]
    children: [Deployment.apps]
    reference: >-
      select(annotation("rollout.argoproj.io/revision") == "1")
      | .spec.workloadRef | select(.scaleDown | IN("progressively", "onsuccess"))
    fields: [spec.replicas]
    rules:
      - if: .value == 0 and .parent.status.phase == "Healthy"
        verdict: holds
        because: "{parent} has taken over, and wants it at 0"
        basis: read
      - if: .parent | .status.phase == "Healthy" and .spec.workloadRef.scaleDown == "progressively"
        verdict: reverted
        because: "{parent} has taken over, and keeps it at 0 until its second revision"
        basis: read
        when: when it next reconciles {parent}
      - verdict: unknown
        because: "{parent} scales it down as it takes over"
    pauses: [*unwatched]
    lasting:
      - summary: Stop {parent} from scaling {child} down
        basis: read
        set:
          spec.workloadRef.scaleDown: never
        effects:
          - The Pods of {child} run beside those of {parent}.
  # Where the Rollout itself was not seen.
  - by: mark
    marks: [argo-rollouts.argoproj.io/managed-by-rollouts]
    parents: [Rollout.argoproj.io]
    parentName: annotation("argo-rollouts.argoproj.io/managed-by-rollouts")
    children: [Service]
    fields: *hash
