name: external-secrets
title: External Secrets
basis: read
version: 2.9.0
managers: [external-secrets, externalsecrets.external-secrets.io*]
accounts: [external-secrets]
advice: for a Secret, set spec.target.creationPolicy of its ExternalSecret to None
kinds:
  - kind: ExternalSecret.external-secrets.io
    shortNames: [es]
    health:
      - if: condition("Ready").status == "False"
        is: Degraded
        because: it is not Ready
        detail: condition("Ready").message
      - if: condition("Ready").reason | IN("SecretMissing", "SecretDeleted")
        is: Degraded
        because: its Secret does not exist
        detail: condition("Ready").message
      - if: condition("Ready").status == "True"
        is: Healthy
        because: it is Ready
      - is: Progressing
        because: it has not synced yet
ties:
  - by: ownerReference
    parents: &parents [ExternalSecret.external-secrets.io]
    children: [Secret]
    rules: &rules
      - if: .parent.spec.target.creationPolicy == "None"
        verdict: holds
        because: with creationPolicy None, {parent} writes nothing
      - fields: [data]
        if: .parent.spec.target.immutable
        verdict: holds
        because: "{parent} never rewrites the data of an immutable target"
      - if: .parent | condition("Ready").status == "False"
        verdict: unknown
        because: "{parent} is not Ready, and restores nothing until it can sync again"
      - fields: [data]
        if: .parent.spec.target.creationPolicy | IN(null, "Owner")
        verdict: reverted
        because: &rehashed >-
          {parent} syncs whenever the data does not match its hash, whatever its refreshPolicy or
          refreshInterval
        when: at once
      - fields: [data]
        if: >-
          .parent.spec | .target.creationPolicy == "Orphan" and .refreshPolicy == "OnChange"
        verdict: on-next-sync
        because: with creationPolicy Orphan, {parent} does not look for edits
        when: when {parent} next changes
      - fields: [data]
        if: >-
          .parent.spec | .target.creationPolicy == "Orphan"
          and (.refreshPolicy == "CreatedOnce" or (.refreshInterval // "1h" | test("[1-9]") | not))
        verdict: holds
        because: "{parent} has creationPolicy Orphan, and never refreshes"
        warning: If {parent} is made anew, it writes the Secret again.
      - fields: [data]
        if: .parent.spec.target.creationPolicy == "Orphan"
        verdict: reverted
        because: "{parent} replaces all the data when it refreshes"
        when: at its next refresh
      - fields: [data]
        held: true
        verdict: reverted
        because: *rehashed
        when: at once
      - fields: &marks [metadata.labels, metadata.annotations]
        held: true
        if: >-
          .parent.spec | (.refreshPolicy | IN(null, "Periodic"))
          and (.refreshInterval // "1h" | test("[1-9]"))
        verdict: reverted
        because: "{parent} sets this"
        when: by its next refresh
      - fields: *marks
        held: true
        verdict: on-next-sync
        because: "{parent} sets this"
        when: when it next syncs
      # A key that already had the value which it wants is not among those that it holds.
      - fields: [data, metadata.labels, metadata.annotations]
        if: .before == null
        verdict: holds
        because: "{parent} keeps the keys that others add here"
      - fields: *marks
        if: >-
          .before as $now | .parent | .spec.target.template.templateFrom == null
          and all(.metadata, .spec.target.template.metadata | .labels[]?, .annotations[]?;
          . != $now and (contains("{{") | not))
        verdict: holds
        because: "{parent} does not set this"
    events: &events [{reason: Created}, {reason: Updated}]
    pauses: &pauses
      - summary: Stop {parent} from writing its Secret
        # Its webhook refuses None with another deletionPolicy.
        set:
          spec.target.creationPolicy: None
          spec.target.deletionPolicy: Retain
        # Lifting it would mean Owner, under which a Secret that was merged into loses other keys.
        inForce: "false"
        effects:
          - "{child} gets no new values from the store, and is not made again if it is deleted."
    lasting: &lasting
      - summary: Change the value in the store that {parent} reads, or the keys that it asks for
        fields: [data]
  # It has no `fields`, since a Secret that it merges into has keys that belong in Git.
  - by: reference
    parents: *parents
    children: [Secret]
    reference: >-
      select(.spec.target.manifest == null)
      | {apiVersion: "v1", kind: "Secret", name: (.spec.target.name // .metadata.name)}
    rules: *rules
    events: *events
    pauses: *pauses
    lasting: *lasting
    release: Take {field} out of what the other applies, or stop {parent} from supplying it
  # Where no ExternalSecret was seen.
  - by: manager
    children: [Secret]
    rules:
      - fields: [data]
        if: .child | label_value("reconcile.external-secrets.io/created-by")
        verdict: reverted
        because: &rehashed-by-one an ExternalSecret syncs whenever the data does not match its hash
        when: at once
      - fields: [data]
        held: true
        verdict: reverted
        because: *rehashed-by-one
        when: at once
        warning: >-
          Its ExternalSecret was not seen. The edit holds if that is gone, and may wait for a
          refresh if its creationPolicy is Orphan.
    lasting: &in-the-store
      - summary: Change the value in the store that the ExternalSecret of {child} reads
        fields: [data]
  - by: mark
    marks: [reconcile.external-secrets.io/data-hash]
    children: [Secret]
    # Programs that copy a Secret copy its marks too.
    if: .metadata.managedFields == null
    rules:
      - verdict: unknown
        because: an ExternalSecret that was not seen has written it, or what it was copied from
    lasting: *in-the-store
