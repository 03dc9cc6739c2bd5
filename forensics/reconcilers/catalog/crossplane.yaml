name: crossplane
title: Crossplane
basis: read
version: 2.3.4
managers: [apiextensions.crossplane.io/*]
accounts: [crossplane]
advice: >-
  put crossplane.io/paused=true on what writes the object: its composite, or a composite's claim.
  Pausing a claim does not pause its composite
# Composites and claims have the kinds that a cluster's own definitions give them.
ties:
  - by: ownerReference
    # Its labels would not do: other controllers copy them to their own children.
    if: &composed >-
      any(.metadata.managedFields[]?; .manager | startswith("apiextensions.crossplane.io/composed"))
    rules:
      - held: true
        if: .parent | condition("Synced") | .status == "False" and .reason != "ReconcilePaused"
        verdict: unknown
        because: the composite {parent} is not Synced, so it may not get as far as applying this
      - held: true
        verdict: reverted
        because: Crossplane applies this by force for the composite {parent}
        when: &soon at once, or within its poll interval
      - &not-composed
        verdict: holds
        because: its composite's Composition does not set this field
    pauses:
      - summary: Pause the composite {parent}
        set:
          metadata.annotations["crossplane.io/paused"]: "true"
        effects:
          - Nothing that {parent} composes is updated or made again, and it cannot be deleted.
          - Providers go on reconciling the managed resources that it has composed.
    lasting:
      - summary: Change the composite {parent}, or its claim, or else its Composition
  # Where the object does not name its composite.
  - by: manager
    if: *composed
    rules:
      - held: true
        verdict: reverted
        because: Crossplane applies this by force for a composite
        when: *soon
      - *not-composed
    lasting:
      - summary: Change the composite that {child} belongs to, or else its Composition
  - by: manager
    if: any(.metadata.managedFields[]?; .manager == "apiextensions.crossplane.io/claim")
    rules:
      - held: true
        verdict: reverted
        because: Crossplane applies this by force, from the claim in spec.claimRef or for itself
        when: at once
        warning: The claim was not read. If it is paused, its fields are not restored.
      - verdict: holds
        because: its claim does not set this field
    lasting:
      - summary: Make the change on the claim that spec.claimRef of {child} names
