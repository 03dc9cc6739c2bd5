name: istio
title: Istio
basis: read
version: 1.30.3
managers: [pilot-discovery, istio.io/gateway-controller]
accounts: [istiod]
kinds:
  - kind: Gateway.gateway.networking.k8s.io
    shortNames: [gtw]
    health:
      - if: (condition("Accepted").observedGeneration // -1) < (.metadata.generation // 0)
        is: Progressing
        because: its controller has not looked at this generation yet
      - if: condition("Accepted").status == "False"
        is: Degraded
        because: it was not accepted
        detail: condition("Accepted").message
      - if: condition("Programmed").status == "True"
        is: Healthy
        because: it is Programmed
      - is: Progressing
        because: it is not Programmed yet
        detail: condition("Programmed").message
ties:
  - &validating
    by: mark
    marks: [istio.io/rev]
    children: [ValidatingWebhookConfiguration.admissionregistration.k8s.io]
    fields: ["webhooks[name=*].clientConfig.caBundle", "webhooks[name=*].failurePolicy"]
    rules:
      - &unlabelled
        if: .child | label_value("istio.io/rev") == null
        verdict: holds
        because: istiod patches only the webhooks that have its istio.io/rev label
      - &authority
        fields: ["webhooks[name=*].clientConfig.caBundle"]
        verdict: reverted
        because: istiod writes its own authority there
        when: at once
      - if: .value | IN("Fail", null)
        verdict: holds
        because: istiod wants Fail too
      - verdict: reverted
        because: istiod sets Fail on its validating webhooks
        when: at once, or as soon as istiod is running and answers them
    pauses: &pauses
      - summary: Take {child} away from istiod
        target: child
        set:
          metadata.labels["istio.io/rev"]: null
        effects:
          - If istiod's authority changes, {child} will not trust it, and its calls will fail.
          - istioctl no longer finds it by its revision.
    lasting: &lasting
      - summary: Leave {field} to istiod, which has no setting for it on one webhook
  - &mutating
    by: mark
    marks: [istio.io/rev]
    children: [MutatingWebhookConfiguration.admissionregistration.k8s.io]
    fields: ["webhooks[name=*sidecar-injector.istio.io].clientConfig.caBundle"]
    rules: [*unlabelled, *authority]
    pauses: *pauses
    lasting: *lasting
  # Once the label is off.
  - {<<: *validating, by: manager, marks: []}
  - {<<: *mutating, by: manager, marks: []}
  - by: mark
    marks: [istio.io/config]
    children: [ConfigMap]
    if: .metadata.name == "istio-ca-root-cert"
    fields: ['data["root-cert.pem"]']
    rules:
      - verdict: reverted
        because: istiod keeps its root certificate in every namespace
        when: at once
    lasting:
      - summary: Change the authority that istiod is given, which it copies to every namespace
        effects:
          - Every workload in the mesh has to trust the new one.
  # Its ownerReference to the Gateway is not a controlling one.
  - by: mark
    marks: [gateway.istio.io/managed]
    parents: [Gateway.gateway.networking.k8s.io]
    parentName: label_value("gateway.networking.k8s.io/gateway-name")
    children:
      - Deployment.apps
      - Service
      - ServiceAccount
      - HorizontalPodAutoscaler.autoscaling
      - PodDisruptionBudget.policy
    rules:
      - held: true
        verdict: reverted
        because: istiod applies this by force for {parent}
        when: at once
      - verdict: holds
        because: istiod applies it server-side for {parent}, without this field
    pauses:
      - summary: Stop istiod from deploying {parent}
        state: it is marked for a controller version that does not exist
        set:
          metadata.annotations["gateway.istio.io/controller-version"]: paused
        effects:
          - Its Deployment and Service follow neither new listeners nor an upgrade of Istio.
    lasting:
      - summary: >-
          Put the change in a ConfigMap that spec.infrastructure.parametersRef of {parent} names,
          as a patch of {child}
