name: cainjector
title: cert-manager's cainjector
basis: recorded
version: 1.21.3
managers: [cainjector, cert-manager-cainjector]
accounts: [cainjector]
onlyTied: true
ties:
  - by: mark
    marks:
      - cert-manager.io/inject-ca-from
      - cert-manager.io/inject-ca-from-secret
      - cert-manager.io/inject-apiserver-ca
    children:
      - ValidatingWebhookConfiguration.admissionregistration.k8s.io
      - MutatingWebhookConfiguration.admissionregistration.k8s.io
      - CustomResourceDefinition.apiextensions.k8s.io
      - APIService.apiregistration.k8s.io
    fields:
      - webhooks[name=*].clientConfig.caBundle
      - spec.conversion.webhook.clientConfig.caBundle
      - spec.caBundle
    rules:
      - if: >-
          .child | annotation("cert-manager.io/inject-apiserver-ca") != "true"
          and all(annotation("cert-manager.io/inject-ca-from", "cert-manager.io/inject-ca-from-secret");
          . // "" | contains("/") | not)
        verdict: holds
        because: no annotation gives cert-manager's cainjector a source, as namespace/name
        basis: read
      - if: .before == null
        verdict: unknown
        because: >-
          cert-manager's cainjector has injected nothing here, as when the Certificate or Secret
          that the annotation names is missing
      - verdict: reverted
        because: an annotation asks cert-manager's cainjector to inject its authority
        when: at once
        warning: >-
          It merges its authority into another valid one, and replaces anything else. It does
          neither while the Certificate or Secret that the annotation names is missing.
    pauses:
      - summary: Stop the injection into {child}
        target: child
        set:
          metadata.annotations["cert-manager.io/inject-ca-from"]: null
          metadata.annotations["cert-manager.io/inject-ca-from-secret"]: null
          metadata.annotations["cert-manager.io/inject-apiserver-ca"]: null
        effects:
          - When the authority is next renewed, {child} will not trust it, and its calls will fail.
    lasting:
      - summary: >-
          Change the Certificate or Secret that the inject annotation of {child} names, or take
          that annotation out of its manifest
