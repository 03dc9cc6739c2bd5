# Kubernetes' own programs. Owners and autoscalers have reconcilers of their own.
---
name: controller-manager
title: a built-in Kubernetes controller
basis: run
version: "1.34"
# Distributions that bundle the control plane in one binary write under that binary's name.
managers: [kube-controller-manager, k3s, kubelite, hyperkube]
onlyTied: true
---
name: kubelet
title: kubelet
basis: read
managers: [kubelet]
ties:
  - by: mark
    marks: [kubernetes.io/config.mirror]
    children: [Pod]
    rules:
      - verdict: unknown
        because: it only mirrors a static Pod, whose manifest is on its node
---
name: kube-scheduler
title: kube-scheduler
basis: read
managers: [kube-scheduler]
onlyTied: true
---
name: kube-apiserver
title: kube-apiserver
basis: read
managers: [kube-apiserver]
ties:
  - by: mark
    marks: [rbac.authorization.kubernetes.io/autoupdate]
    if: label_value("kubernetes.io/bootstrapping") == "rbac-defaults"
    fields: [rules, subjects]
    rules:
      # The server fills in a subject's apiGroup.
      - if: >-
          ([.before[]? | del(.apiGroup)] - [.value[]? | del(.apiGroup)]) == []
          and (.value | type) == "array"
        verdict: holds
        because: the API server only adds back the default rules and subjects that are missing
      - verdict: on-next-sync
        because: the API server adds back the default rules and subjects that are missing
        when: when an API server next starts
    pauses:
      - summary: Stop the API server from updating {child}
        state: the API server does not update it
        target: child
        set:
          metadata.annotations["rbac.authorization.kubernetes.io/autoupdate"]: "false"
        effects:
          - Rights that a Kubernetes upgrade adds to {child} will be missing.
---
name: clusterrole-aggregation
title: ClusterRole aggregation
basis: recorded
version: "1.34"
managers: [clusterrole-aggregation-controller]
onlyTied: true
advice: edit a ClusterRole that its aggregationRule selects
---
name: addon-manager
title: the add-on manager
basis: read
managers: [kube-addon-manager]
advice: change the add-on's manifest; mode EnsureExists leaves edits alone
ties:
  - by: manager
    rules:
      - if: .child | label_value("addonmanager.kubernetes.io/mode") == "EnsureExists"
        verdict: holds
        because: in mode EnsureExists, the add-on manager only creates it
      - held: true
        verdict: reverted
        because: the add-on manager applies it again
        when: within minutes
      - verdict: holds
        because: the add-on's manifest does not have this field
