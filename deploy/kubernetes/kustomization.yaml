# Three nodes of a Rainband cluster. ZooKeeper and the store are your own: name them below, with an
# image made from ../Containerfile. Then:
#   rainband credentials credentials
#   kubectl create secret generic rainband-credentials --from-file credentials
#   kubectl create secret generic rainband-store \
#     --from-literal AWS_ACCESS_KEY_ID=... --from-literal AWS_SECRET_ACCESS_KEY=...
#   kubectl apply --kustomize deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - nodes.yaml
  - services.yaml
  - disruption-budget.yaml
images:
  - name: rainband
    newName: registry.example.com/rainband
    newTag: 0.1.0
configMapGenerator:
  - name: rainband
    literals:
      - ZOOKEEPER=zookeeper-0.zookeeper:2181,zookeeper-1.zookeeper:2181,zookeeper-2.zookeeper:2181
      - STORE=s3://my-bucket/rainband
      - AWS_REGION=us-east-1
