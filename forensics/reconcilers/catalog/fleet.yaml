name: fleet
title: Rancher Fleet
basis: read
version: 0.16.1
managers: [fleetagent]
accounts: [fleet-agent]
advice: >-
  set spec.paused on the GitRepo, in the management cluster. Once that reaches its
  BundleDeployments, it stops both deployments and drift correction, in every cluster it targets
ties:
  # Its own objects are in the management cluster, in namespaces that the object does not name.
  - by: manager
    rules:
      - held: true
        verdict: unknown
        because: >-
          Rancher Fleet restores this within seconds if its bundle has correctDrift.enabled, and
          otherwise may when it next deploys
      - if: .before == null
        verdict: holds
        because: Rancher Fleet patches only the fields that its bundle has
        warning: With correctDrift.force or helm.force, Fleet replaces the whole object when it writes.
    lasting:
      - summary: Change {child} in the repository or chart that Rancher Fleet deploys it from
