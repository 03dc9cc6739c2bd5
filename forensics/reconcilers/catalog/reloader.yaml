name: reloader
title: Reloader
basis: recorded
version: 1.4.22
managers: [Reloader]
accounts: [reloader]
onlyTied: true
advice: annotate the ConfigMap or Secret with reloader.stakater.com/ignore=true
ties:
  - by: manager
    fields:
      - spec.template.spec.containers[name=*].env[name=STAKATER_*]
      - spec.template.metadata.annotations["reloader.stakater.com/last-reloaded-from"]
    rules:
      - verdict: holds
        because: Reloader restores nothing
        warning: Reloader writes this again when a ConfigMap or Secret that it watches changes.
  - by: mark
    marks: [deployment.reloader.stakater.com/paused-at]
    children: [Deployment.apps]
    fields: [spec.paused]
    rules:
      - if: .value | IN(false, null)
        verdict: holds
        because: Reloader restores nothing
      - verdict: reverted
        because: Reloader paused it, and resumes it
        basis: read
        when: when its pause-period is over
