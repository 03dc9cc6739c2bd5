name: kyverno
title: Kyverno
basis: read
version: 1.19.0
managers: [background-controller, kyverno, Kyverno, kyverno-generate]
accounts: [kyverno]
# A rule that mutates existing objects leaves no mark on them, so what it holds stays unknown.
advice: >-
  find the policy that generates or mutates the object, and turn off its synchronize or leave the
  object out of its targets
kinds:
  - kind: ClusterPolicy.kyverno.io
    shortNames: [cpol]
    namespaced: false
    health: &health
      - if: condition("Ready").status == "False"
        is: Degraded
        because: it is not Ready
        detail: condition("Ready").message
      - if: condition("Ready").status == "True"
        is: Healthy
        because: it is Ready
      - is: Progressing
        because: it is not Ready yet
  - kind: Policy.kyverno.io
    shortNames: [pol]
    health: *health
ties:
  - &generated
    by: mark
    marks: [generate.kyverno.io/policy-name]
    # Other controllers copy labels to their own children.
    if: &its-own >-
      .metadata.managedFields == null
      or any(.metadata.managedFields[]; .manager | test("^(background-controller$|kyverno)"; "i"))
    parents: [ClusterPolicy.kyverno.io]
    parentName: >-
      select(label_value("generate.kyverno.io/rule-name")
      and (label_value("generate.kyverno.io/policy-namespace") // "") == "")
      | label_value("generate.kyverno.io/policy-name")
    rules:
      - if: >-
          (.child | label_value("generate.kyverno.io/rule-name")) as $rule
          | all(.parent.spec.rules[]?; .name != $rule or .generate == null)
        verdict: unknown
        because: "{parent} no longer has the rule that generated it"
      - if: >-
          (.child | label_value("generate.kyverno.io/rule-name")) as $rule
          | any(.parent.spec.rules[]; .name == $rule and .generate.synchronize != true)
        verdict: holds
        because: the rule of {parent} that generated it does not synchronize
      - if: >-
          (.parent | condition("Ready").status == "False")
          or (.child.metadata.namespace | IN("kube-system", "kube-public", "kube-node-lease"))
        verdict: unknown
        because: >-
          {parent} synchronizes it, but Kyverno may not hear of the edit: the policy is not Ready,
          or the namespace is one that it skips by default
      - held: true
        if: .parent.spec.useServerSideApply
        verdict: reverted
        because: "{parent} generates it, with synchronize"
        when: within seconds
      - if: .parent.spec.useServerSideApply
        verdict: holds
        because: "{parent} applies it server-side, without this field"
      - verdict: reverted
        because: "{parent} generates it, with synchronize, and replaces the whole object"
        when: within seconds
    pauses:
      - summary: Turn off synchronize in the rule of {parent}
        # The command repeats every rule, so none may hold a Secret's value.
        if: all(.parent.spec.rules[] | .. | objects; .kind != "Secret" or .data == null)
        compute:
          spec.rules: >-
            (.child | label_value("generate.kyverno.io/rule-name")) as $rule | .parent.spec.rules
            | map(if .name == $rule then .generate.synchronize = false else . end)
        # Off is the default, and so no pause to list.
        inForce: "false"
        effects:
          - Nothing that the rule has generated, in any namespace, follows its source any more.
    lasting:
      - summary: Change the generate rule of {parent}, or what is in the object that it clones
        effects:
          - Everything that the rule has generated changes with it.
  - <<: *generated
    parents: [Policy.kyverno.io]
    parentName: >-
      select(label_value("generate.kyverno.io/rule-name"))
      | (label_value("generate.kyverno.io/policy-namespace") | select(. != null and . != ""))
      + "/" + label_value("generate.kyverno.io/policy-name")
  # A GeneratingPolicy's, or one whose policy is gone.
  - by: mark
    marks: [generate.kyverno.io/policy-name]
    if: *its-own
    rules:
      - verdict: unknown
        because: Kyverno generated it, by a policy that was not seen and may synchronize it
  - by: mark
    marks: [webhook.kyverno.io/managed-by]
    children:
      - ValidatingWebhookConfiguration.admissionregistration.k8s.io
      - MutatingWebhookConfiguration.admissionregistration.k8s.io
    rules:
      - fields: [webhooks]
        verdict: reverted
        because: Kyverno makes its webhooks from its policies and its settings
        when: within seconds
    lasting:
      - summary: Change the policies that {child} serves, or `webhooks` in Kyverno's ConfigMap
