# Programs that write only when a person or a script runs them.
---
name: kubectl
title: kubectl
basis: run
nature: client
managers: [kubectl*]
---
name: argocd-server
title: the Argo CD UI, CLI or API
basis: run
nature: client
managers: [argocd-server]
---
name: flux-cli
title: the Flux CLI
basis: recorded
nature: client
managers: [flux]
---
name: flux-client-side-apply
title: kubectl, under the name that Flux leaves alone
basis: recorded
nature: client
managers: [flux-client-side-apply]
---
name: forensics-script
title: kubectl, as a printed script marks a pause
basis: run
nature: client
managers: [forensics]
---
name: lens
title: Lens, or another Node.js client
basis: read
nature: client
managers: [node-fetch]
---
name: web-console
title: a web console
basis: read
nature: client
managers: [Mozilla]
---
name: terraform
title: Terraform
basis: read
nature: client
# Not its Helm provider: the release answers for what that writes.
managers: [Terraform, HashiCorp, terraform-provider-kube*, terraform-provider-kustomiz*]
---
name: pulumi
title: Pulumi
basis: read
nature: client
managers: [pulumi-kubernetes*]
---
name: k9s
title: k9s
basis: read
nature: client
managers: [k9s]
---
name: oc
title: oc
basis: read
nature: client
managers: [oc]
---
name: curl
title: curl
basis: read
nature: client
managers: [curl]
---
name: headlamp
title: headlamp
basis: read
nature: client
managers: [headlamp]
---
name: dashboard
title: dashboard
basis: read
nature: client
managers: [dashboard]
---
name: kubeadm
title: kubeadm
basis: read
nature: client
managers: [kubeadm]
---
name: gke-backup
title: a GKE restore
basis: read
nature: client
managers: [gkebackup]
