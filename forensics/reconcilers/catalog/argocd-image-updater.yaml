name: argocd-image-updater
title: Argo CD Image Updater
basis: read
version: 1.3.0
# From 1.0 its field manager is `manager`, like many others'.
managers: [argocd-image-updater]
accounts: [image-updater]
advice: add "*" to the image's ignoreTags, in the ImageUpdater or the Application's annotations
kinds:
  - kind: ImageUpdater.argocd-image-updater.argoproj.io
    health:
      - if: condition("Error").status == "True"
        is: Degraded
        because: its last check had errors
        detail: condition("Error").message
      - if: condition("Ready").status == "True"
        is: Healthy
        because: it is Ready
ties:
  - by: mark
    marks: [argocd-image-updater.argoproj.io/image-list]
    children: [Application.argoproj.io]
    if: >-
      annotation("argocd-image-updater.argoproj.io/write-back-method") // "argocd"
      | startswith("git") | not
    fields: &overrides
      - spec.source.kustomize.images
      - spec.source.helm.parameters
      - spec.source.plugin.env
      - spec.sources
    shared: true
    rules:
      - fields: [spec.source.kustomize.images]
        held: true
        if: >-
          (.child | annotation("argocd-image-updater.argoproj.io/image-list")
          | [splits("[, ]+") | sub("^.*="; "") | sub(":[^/]*$"; "") | select(. != "")]) as $images
          | any(([.before[]?] - [.value[]?])[] | sub("^.*="; "") | sub("(:[^/@]*)?(@.*)?$"; ""); IN($images[]))
        <<: &newest
          verdict: reverted
          because: Argo CD Image Updater sets the newest tag that it allows whenever another runs
          when: within two minutes of the sync that deploys the edit
      - fields: [spec.source.helm.parameters]
        held: true
        if: >-
          [.child.metadata.annotations | to_entries[]
          | select(.key | test("^argocd-image-updater.*helm.image-(tag|spec)$")).value] as $named
          | any(([.before[]?] - [.value[]?])[].name; IN($named[0] // "image.tag", $named[]))
        <<: *newest
      - fields: [spec.source.helm.parameters]
        if: >-
          ["image.name", "image.tag", (.child.metadata.annotations | to_entries[]
          | select(.key | test("^argocd-image-updater.*helm.image-")).value)] as $named
          | (.value | type) == "array"
          and ([.before, .value | map(select(.name | IN($named[])))? // []] | .[0] == .[1])
        verdict: holds
        because: Argo CD Image Updater writes only the parameters that name an image or its tag
      - &no-override
        fields: [spec.sources]
        if: >-
          [.before, .value | [.[]? | .kustomize.images, .helm.parameters, .plugin.env]] | .[0] == .[1]
        verdict: holds
        because: "{parent} writes only a source's images, parameters and plugin variables"
      - &if-an-image
        verdict: unknown
        because: >-
          {parent} restores the tags of the images that it tracks here, and nothing else, and this
          edit may be to one
    pauses:
      - summary: Have Argo CD Image Updater ignore every tag for {child}
        state: it ignores every new image tag
        target: child
        # An image's own list replaces the Application's.
        if: .child.metadata.annotations | all(keys[]; endswith(".ignore-tags") | not)
        set:
          metadata.annotations["argocd-image-updater.argoproj.io/ignore-tags"]: "*"
        inForce: >-
          annotation("argocd-image-updater.argoproj.io/ignore-tags") == "*"
          and (.metadata.annotations | all(keys[]; endswith(".ignore-tags") | not))
        effects:
          - No image of {child} is updated.
    lasting:
      - summary: Narrow the image's version constraint or allow-tags in the annotations of {child}
  # Only where it gives an Application's whole name.
  - by: reference
    parents: [ImageUpdater.argocd-image-updater.argoproj.io]
    children: [Application.argoproj.io]
    reference: >-
      .spec | .writeBackConfig.method as $method | .applicationRefs[]?
      | select(.labelSelectors == null and .useAnnotations != true)
      | select(.writeBackConfig.method // $method // "argocd" | startswith("git") | not)
      | {apiVersion: "argoproj.io/v1alpha1", kind: "Application", name: .namePattern}
    fields: *overrides
    shared: true
    rules: [*no-override, *if-an-image]
    lasting:
      - summary: Narrow the image's version constraint or allowTags in {parent}
