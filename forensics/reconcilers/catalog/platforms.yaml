# Programs that managed clusters and common charts bring with them.
---
name: eks-addons
title: the EKS add-on manager
basis: read
managers: [eks]
advice: set the value in the add-on's configurationValues
ties:
  - by: manager
    rules:
      - held: true
        verdict: unknown
        because: >-
          the EKS add-on manager holds this field. An update of the add-on may overwrite it, and
          its source is not public, so whether it acts sooner is not known
      - verdict: holds
        because: the EKS add-on manager applies only the fields that it holds
---
name: aks-admissions-enforcer
title: the AKS admissions enforcer
basis: read
managers: [admissionsenforcer]
onlyTied: true
ties:
  - by: manager
    fields: ["webhooks[name=*].namespaceSelector"]
    rules:
      - if: >-
          [.before | .. | objects | select(.key | IN("control-plane", "kubernetes.azure.com/managedby"))]
          - [.value | ..] != []
        verdict: reverted
        because: the AKS admissions enforcer keeps the system's namespaces out of every webhook
        when: at its next reconcile
    pauses:
      - &skipped
        summary: Have the AKS admissions enforcer skip {child}
        state: the AKS admissions enforcer skips it
        target: child
        set:
          metadata.annotations["admissions.enforcer/disabled"]: "true"
        effects:
          - The webhook may then be called for the cluster's own components, and block them.
      - <<: *skipped
        set:
          metadata.labels["admissions.enforcer/disabled"]: "true"
---
name: kube-webhook-certgen
title: the webhook certificate job
basis: read
managers: [kube-webhook-certgen]
onlyTied: true
ties:
  - by: manager
    fields: ["webhooks[name=*].clientConfig.caBundle", "webhooks[name=*].failurePolicy"]
    rules:
      - verdict: unknown
        because: the webhook certificate job may write it again, when its chart's hook next runs
---
name: kubebuilder
title: an operator that kept kubebuilder's default name
basis: read
managers: [manager]
