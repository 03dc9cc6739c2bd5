name: sealed-secrets
title: Sealed Secrets
basis: recorded
version: 0.27.1
# Its field manager is `controller`, like many others', so only its ownerReference tells it.
accounts: [sealed-secrets]
kinds:
  - kind: SealedSecret.bitnami.com
    health:
      - if: (.status.observedGeneration // 0) < (.metadata.generation // 0)
        is: Progressing
        because: the controller has not unsealed this generation yet
      - if: condition("Synced").status == "False"
        is: Degraded
        because: it could not be unsealed
        detail: condition("Synced").message
      - if: condition("Synced").status == "True"
        is: Healthy
        because: it is unsealed
ties:
  - by: ownerReference
    parents: [SealedSecret.bitnami.com]
    children: [Secret]
    rules:
      - fields: ['metadata.annotations["sealedsecrets.bitnami.com/*"]']
        verdict: unknown
        because: this annotation changes how the controller writes the Secret
      - &rewritten
        fields: &written [data, metadata.labels, metadata.annotations]
        if: .child | annotation("sealedsecrets.bitnami.com/patch") != "true"
        verdict: on-next-sync
        because: the controller does not watch for edits, but writes the Secret again from {parent}
        when: when the spec of {parent} next changes, or the controller restarts
      - <<: *rewritten
        if: null
        held: true
      - fields: *written
        if: .before == null
        verdict: holds
        because: the controller only patches this Secret, so it keeps the keys that others add
        basis: read
    deleted:
      - if: .parent | condition("Synced").status == "True"
        verdict: reverted
        because: the controller unseals {parent} again
        when: at once
    events:
      - reason: Unsealed
    lasting:
      - summary: Seal the new value with kubeseal, and put it in {parent}
        fields: [data]
      - summary: Change spec.template.metadata of {parent}
        fields: [metadata.labels, metadata.annotations]
