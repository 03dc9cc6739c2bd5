"""Does the cluster match these manifests?"""
