apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../cpu]
images:
  - {name: faceturn, newTag: 0.1.0-cuda}
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: faceturn
      spec:
        # A new pod cannot start until an old one gives up its GPU.
        strategy:
          rollingUpdate: {maxUnavailable: 1, maxSurge: 0}
        template:
          spec:
            containers:
              - name: faceturn
                resources:
                  requests: {cpu: "4", memory: 4Gi}
                  limits: {cpu: "4", memory: 6Gi, nvidia.com/gpu: 1}
