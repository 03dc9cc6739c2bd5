"""How sources become manifests, in terms that reconcilers, clones and the analysis share."""
